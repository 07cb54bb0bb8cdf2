// Bench measures what mm costs beyond the model. It runs the built programs
// beside their baselines, and prints the table of docs/performance.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// row is one experiment, which gives one or more lines of the table.
type row struct {
	name    string
	measure func(context.Context, *rig) ([]figure, error)
}

var rows = []row{
	{"tiny", tinyJob},
	{"embedded", embeddedJob},
	{"packages", onePackage},
	{"modules", oneModule},
	{"python", python.beside},
	{"typescript", typeScript.beside},
	{"rust", rust.beside},
	{"java", java.beside},
	{"prepare", secondJob},
	{"unseen", unseenRepo},
	{"batch1", tinyBatches},
	{"batch5", widerBatches},
	{"prompts", promptCache},
	{"guided", guidedShare},
	{"briefing", briefings},
	{"memory", workerMemory},
	{"workers", moreWorkers},
	{"shared", sharedParts},
	{"parts", manyParts},
	{"stored", storedJobs},
	{"turns", longJob},
	{"large", largeFiles},
	{"folder", wideFolder},
	{"nats", natsLoad},
	{"secrets", secretScan},
}

// options are the flags.
type options struct {
	// repos are by row; that of "" is for any.
	repos              map[string]string
	llama, cases       string
	runs, parts, batch int
	keep               bool
}

func (o options) repoFor(row string) string { return cmp.Or(o.repos[row], o.repos[""]) }

func main() {
	opts := options{repos: map[string]string{}}
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	chosen := flag.String("rows", strings.Join(names, ","), "the `NAMES` of the rows to measure")
	flag.Func("repo", "a `REPOSITORY` for the rows packages, modules, python, typescript, rust, java and secrets, which is copied first; or ROW=REPOSITORY, for one row",
		func(value string) error {
			row, source, _ := strings.Cut(value, "=")
			if !slices.Contains(names, row) {
				row, source = "", value
			}
			opts.repos[row] = source
			return nil
		})
	flag.StringVar(&opts.llama, "llama", "", "the `URL` of a llama-server that has just started, for the rows prompts and guided")
	flag.StringVar(&opts.cases, "cases", "", "a `FOLDER` of cases from mm-worker eval --history --save, for the row briefing")
	flag.IntVar(&opts.runs, "runs", 9, "take each median from `N` runs")
	flag.IntVar(&opts.parts, "parts", 1000, "the row parts sets a job of `N` parts beside one of a tenth as many")
	flag.IntVar(&opts.batch, "batch", 100, "a batch has `N` repositories")
	flag.BoolVar(&opts.keep, "keep", false, "keep the repositories, queues and logs, and say where")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	picked, err := pick(*chosen, names)
	if err == nil {
		err = run(ctx, opts, picked)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func pick(chosen string, names []string) (picked []row, err error) {
	for name := range strings.SplitSeq(chosen, ",") {
		i := slices.Index(names, strings.ToLower(strings.TrimSpace(name)))
		if i < 0 {
			return nil, fmt.Errorf("there is no row %q; choose from %s", name, strings.Join(names, ", "))
		}
		picked = append(picked, rows[i])
	}
	return picked, nil
}

func run(ctx context.Context, opts options, picked []row) error {
	if opts.runs < 1 || opts.batch < 1 || opts.parts < 10 || flag.NArg() > 0 {
		return errors.New("it takes only flags, with -runs and -batch of 1 or more and -parts of 10 or more")
	}
	r, err := newRig(ctx, opts)
	if err != nil {
		return err
	}
	defer r.close()
	fmt.Printf("%d cores, %s/%s, %s. The model is scripted, but for the rows prompts and guided.\n\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	fmt.Println("| Work | mm | Baseline | Ratio | Target |\n|---|---|---|---|---|")
	var failures []error
	for _, row := range picked {
		figures, err := row.measure(ctx, r)
		r.endRow()
		for _, f := range figures {
			fmt.Println(f)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", row.name, err))
		}
	}
	return errors.Join(failures...)
}
