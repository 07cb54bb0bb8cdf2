//go:build deploy

package deploy_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/tidwall/gjson"

	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
)

// fleet is the released programs on the shipped cluster, each with its own certificate.
type fleet struct {
	cluster
	home, repo string
	used       map[string]bool // the first arguments that mm-submit has been given
}

func TestFleet(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "bwrap")
	f := fleet{home: t.TempDir(), used: map[string]bool{}}
	f.repo = testkit.Repo(t, testkit.Files{".mm.yaml": "validate: {checks: [test -s notes.txt]}\n", "notes.txt": "start\n"})
	released(t, "mm-worker")
	f.cluster = startCluster(t)

	// No worker has started, so it is the submitter who makes the streams.
	first := strings.TrimSpace(f.submit(t, 0, "--repo", "file://"+f.repo, "--detach", "--key", "first", "--run", "echo more >> notes.txt"))
	steps, err := scripted.Parse([]byte(`{"call":"ask_user","args":{"question":"Which notes?"}}` + "\n" + `{"say":"They say start."}`))
	testkit.Must(t, err)
	address := "127.0.0.1:" + freePorts(t, 1)[0]
	start(t, ".", append(f.environment(t, "worker"), "OPENAI_BASE_URL="+scripted.Start(t, steps...).URL), released(t, "mm-worker"),
		"--config", "worker.yaml", "--sandbox", "bubblewrap", "--allow-repo", f.repo, "--http", address)

	f.useEverySubcommand(t, first)
	t.Run("the scaler's metrics are served", func(t *testing.T) { scalerMetrics(t, address) })
	t.Run("three copies are synced", f.threeSyncedCopies)
	t.Run("strangers are refused", f.strangersAreRefused)
	t.Run("a client is no node", f.clientIsNoNode)
	t.Run("rights", func(t *testing.T) { f.rights(t, first) })
}

func (f fleet) environment(t *testing.T, user string) []string {
	return append(f.env(user), "MM_HOME="+filepath.Join(f.home, user), "MM_CACHE="+filepath.Join(testkit.CacheDir(t), "deploy"))
}

func (f fleet) submit(t *testing.T, exit int, args ...string) string {
	t.Helper()
	f.used[args[0]] = true
	out, err := run(".", f.environment(t, "submitter"), released(t, "mm-submit"), args...)
	var exited *exec.ExitError
	if ok := exit == 0 && err == nil || errors.As(err, &exited) && exited.ExitCode() == exit; !ok {
		t.Fatalf("mm-submit %s: want exit %d, got %v\n%s", args[0], exit, err, out)
	}
	return out
}

func (f fleet) useEverySubcommand(t *testing.T, first string) {
	prints := func(want string, args ...string) string {
		t.Helper()
		out := f.submit(t, 0, args...)
		if !strings.Contains(out, want) {
			t.Errorf("mm-submit %s printed no %q:\n%s", args[0], want, out)
		}
		return out
	}
	branch := gjson.Get(prints("green", "wait", "--json", first), "delivery.branch").String()
	if notes := testkit.Git(t, f.repo, "show", branch+":notes.txt"); notes != "start\nmore" {
		t.Errorf("the branch has the notes %q", notes)
	}
	prints("succeeded", "status", first)
	prints(first, "list", "--json")
	prints("+more", "diff", first)
	prints("test -s notes.txt", "logs", "-f", first)
	prints("default", "workers", "--json")
	prints("default", "profiles")
	prints("mm-submit", "completion", "bash")

	asking := gjson.Get(f.submit(t, 3, "--repo", "file://"+f.repo, "--json", "--expect", "answer", "what do the notes say?"), "id").String()
	prints("They say start.", "answer", asking, "notes.txt")
	prints("Which notes?", "transcript", asking)

	// No worker serves this pool. The uncommitted file makes the submitter store a blob.
	testkit.Write(t, f.repo, testkit.Files{"draft.txt": "draft\n"})
	idle := strings.TrimSpace(f.submit(t, 0, "--repo", "file://"+f.repo, "--detach", "--pool", "idle", "--uncommitted", "--run", "true"))
	f.submit(t, 0, "cancel", idle)
	prints("cancelled", "status", idle)
	prints(idle, "retry", "--detach", "--json", idle)

	testkit.Write(t, f.home, testkit.Files{"batch.yaml": "name: more\nrepos: ['file://" + f.repo + "']\nrun: echo batch >> notes.txt\n"})
	spec := filepath.Join(f.home, "batch.yaml")
	prints("+batch", "batch", "apply", "--dry-run", spec)
	prints("1 succeeded", "batch", "publish", "more")
	prints("more", "schedule", "add", spec, "--cron", "0 3 1 1 *")
	prints("(unchanged)", "schedule", "run", "more")
	prints("[", "inbox", "--json")
	f.submit(t, 0, "inbox", "dismiss", "--all")
	f.submit(t, 0, "schedule", "remove", "more")

	// A fleet takes its events at the workers' /webhook.
	testkit.Write(t, f.home, testkit.Files{"event.json": "{}"})
	if _, err := run(f.home, f.environment(t, "submitter"), released(t, "mm-submit"), "event", "event.json"); !strings.Contains(fmt.Sprint(err), "for the embedded queue") {
		t.Errorf("mm-submit event: got %v", err)
	}
	f.used["event"] = true

	help := f.submit(t, 0, "help")
	_, listed, _ := strings.Cut(help, "Available Commands:\n")
	listed, _, _ = strings.Cut(listed, "\n\n")
	for line := range strings.SplitSeq(listed, "\n") {
		if name, _, _ := strings.Cut(strings.TrimSpace(line), " "); !f.used[name] {
			t.Errorf("mm-submit %q has not been tried with a submitter's rights: use it above", name)
		}
	}
	for _, node := range f.nodes {
		for line := range strings.Lines(node.said()) {
			if strings.Contains(line, "Violation") {
				t.Errorf("a right is missing: %s", line)
			}
		}
	}
}

func scalerMetrics(t *testing.T, address string) {
	series := regexp.MustCompile(`mm_\w+\{pool="\w+"`).FindAllString(read(t, "kubernetes/scaling.yaml"), -1)
	if len(series) == 0 {
		t.Fatal("scaling.yaml names no metric")
	}
	response, err := http.Get("http://" + address + "/metrics")
	testkit.Must(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	testkit.Must(t, err)
	for _, name := range series {
		if !strings.Contains(string(metrics), "\n"+name+",priority=") {
			t.Errorf("the worker has no %s} by priority:\n%s", name, metrics)
		}
	}
}

func (f fleet) threeSyncedCopies(t *testing.T) {
	for _, url := range f.urls {
		system, err := nats.Connect(url, f.as("system")...)
		testkit.Must(t, err)
		defer system.Close()
		reply, err := system.Request("$SYS.REQ.SERVER."+system.ConnectedServerId()+".VARZ", nil, patience)
		testkit.Must(t, err)
		if store := gjson.GetBytes(reply.Data, "data.jetstream.config"); !store.Get("sync_always").Bool() {
			t.Errorf("%s does not sync each write: %s", url, store)
		}
	}
	js, err := jetstream.New(f.connect(t, "admin"))
	testkit.Must(t, err)
	for _, name := range []string{"MM_QUEUE", "MM_LOG", "KV_mm_jobs", "MM_BLOB"} {
		stream, err := js.Stream(t.Context(), name)
		testkit.Must(t, err)
		if replicas := stream.CachedInfo().Config.Replicas; replicas != 3 {
			t.Errorf("%s has %d replicas", name, replicas)
		}
	}
}

func (f fleet) strangersAreRefused(t *testing.T) {
	ours, theirs := nats.RootCAs(filepath.Join(f.certs, "worker/ca.pem")), filepath.Join(certificates(t), "worker/client")
	for who, options := range map[string][]nats.Option{
		"no certificate":                 {ours},
		"a user's name, and no proof":    {ours, nats.UserInfo("CN=worker", "")},
		"another fleet's worker's proof": {ours, nats.ClientCert(theirs+".pem", theirs+".key")},
	} {
		if conn, err := nats.Connect(f.urls[0], options...); err == nil {
			conn.Close()
			t.Errorf("a client with %s was let in", who)
		}
	}
	_, err := run(".", append(f.environment(t, "submitter"), "NATS_CERT=", "NATS_KEY="), released(t, "mm-submit"), "list")
	if err == nil || !strings.Contains(err.Error(), "exit status 5") || !strings.Contains(err.Error(), "tls") {
		t.Errorf("mm-submit with no certificate: got %v", err)
	}
}

func (f fleet) clientIsNoNode(t *testing.T) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(read(t, f.certs, "node/route-ca.pem")))
	for holder, peer := range map[string]bool{"node/route": true, "submitter/client": false} {
		pair, err := tls.LoadX509KeyPair(filepath.Join(f.certs, holder+".pem"), filepath.Join(f.certs, holder+".key"))
		testkit.Must(t, err)
		conn, err := tls.Dial("tcp", strings.TrimPrefix(f.routes[0], "tls://"), &tls.Config{
			RootCAs: roots, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil },
		})
		testkit.Must(t, err)
		greeting, err := bufio.NewReader(conn).ReadString(' ')
		if conn.Close(); (greeting == "INFO ") != peer {
			t.Errorf("%s on the routes' port: got %q, %v", holder, greeting, err)
		}
	}
}

// rights comes last, since those who may do these things do them.
func (f fleet) rights(t *testing.T, job string) {
	for _, c := range []struct{ deed, subject, refused, allowed string }{
		{"take work", "$JS.API.CONSUMER.MSG.NEXT.MM_QUEUE.default_normal", "submitter", "worker"},
		{"make a consumer of work", "$JS.API.CONSUMER.CREATE.MM_QUEUE.mine", "submitter", "worker"},
		{"acknowledge work", "$JS.ACK.MM_QUEUE.default_normal.1.1.1.1.0", "submitter", "worker"},
		{"write a job's log", "mm.log." + job, "submitter", "worker"},
		{"pose as a worker", "$KV.mm_workers.mine", "submitter", "worker"},
		{"hold a model's slot", "$KV.mm_shared.slots.local", "submitter", "worker"},
		{"delete a message", "$JS.API.STREAM.MSG.DELETE.MM_QUEUE", "submitter", "worker"},
		{"empty the queue", "$JS.API.STREAM.PURGE.MM_QUEUE", "submitter", "worker"},
		{"change a stream", "$JS.API.STREAM.UPDATE.MM_QUEUE", "submitter", "admin"},
		{"delete a stream", "$JS.API.STREAM.DELETE.MM_LOG", "submitter", "admin"},
		{"delete a stream", "$JS.API.STREAM.DELETE.KV_mm_jobs", "worker", "admin"},
	} {
		if err := f.publish(t, c.refused, c.subject); !errors.Is(err, nats.ErrPermissionViolation) {
			t.Errorf("a %s can %s: got %v", c.refused, c.deed, err)
		}
		if err := f.publish(t, c.allowed, c.subject); err != nil {
			t.Errorf("the %s cannot %s: %v", c.allowed, c.deed, err)
		}
	}
	// A list does not fail without the first; it only stays slow.
	for _, key := range []string{"mm_index.page.99", "mm_shared.inbox.x", "mm_shared.pull.x", "mm_shared.slots.merge.x", "mm_shared.pace.x"} {
		if err := f.publish(t, "submitter", "$KV."+key); err != nil {
			t.Errorf("the submitter cannot write %s: %v", key, err)
		}
	}
}

// publish returns the server's refusal, which comes before its answer to the flush.
func (f fleet) publish(t *testing.T, user, subject string) error {
	conn := f.connect(t, user, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	defer conn.Close()
	if err := errors.Join(conn.PublishRequest(subject, nats.NewInbox(), nil), conn.Flush()); err != nil {
		return fmt.Errorf("publishing to %s: %w", subject, err)
	}
	return conn.LastError()
}
