package dashboard

import (
	"iter"
	"math"
	"net/http"

	"example.com/mm/internal/text/patch"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

// A part of a diff ends at so many rows or bytes, and a longer line than rowBytes takes several rows.
const (
	diffPartRows  = 1000
	diffPartBytes = 128 << 10
	rowBytes      = 4000
)

type diffRow struct {
	patch.Line
	// Continues is set on each row of a long line but the first.
	Continues bool `json:"continues,omitempty"`
}

type diffPart struct {
	Rows []diffRow `json:"rows"`
	// Next is the row at which the next part starts; 0 after the last.
	Next int `json:"next"`
}

func (d Dashboard) patch(out http.ResponseWriter, r *http.Request) {
	var patch []byte
	job, err := d.find(r)
	if err == nil {
		patch, err = d.Queue.Patch(r.Context(), job.ID)
	}
	if err != nil {
		fail(out, err)
		return
	}
	out.Header().Set("Content-Type", "text/x-diff")
	_, _ = out.Write(patch) // the caller has left
}

func (d Dashboard) diff(r *http.Request, job queue.Job) (diffPart, error) {
	after, err := number(r, "after", 0, 0, math.MaxInt)
	if err != nil {
		return diffPart{}, err
	}
	file := r.URL.Query().Get("file")
	if file != "" && after > 0 {
		return diffPart{}, refusef(http.StatusBadRequest, "after and file each say where to start; give one of them")
	}
	patch, err := d.Queue.Patch(r.Context(), job.ID)
	if err != nil {
		return diffPart{}, err
	}
	part := partOf(string(patch), after, file)
	if file != "" && len(part.Rows) == 0 {
		return part, refusef(http.StatusNotFound, "the job's diff has no file %.200q", file)
	}
	return part, nil
}

// partOf returns the rows from an index on or, if a file is named, from where that begins.
func partOf(diff string, from int, file string) diffPart {
	part, index, size := diffPart{Rows: []diffRow{}}, -1, 0
	var heading diffRow
	for row := range shortRows(diff) {
		if index++; row.Kind == patch.File {
			heading = row
		}
		switch renamed, ok := row.RenamedFrom(); {
		case file == "":
		case row.Kind == patch.File && asJSONHasIt(row.Text) == file:
			file = ""
		case ok && asJSONHasIt(renamed) == file:
			part.Rows, file = append(part.Rows, heading), ""
		}
		if index < from || file != "" {
			continue
		}
		if len(part.Rows) == diffPartRows || size >= diffPartBytes {
			part.Next = index
			break
		}
		part.Rows, size = append(part.Rows, row), size+len(row.Text)
	}
	return part
}

// asJSONHasIt replaces each byte that is not UTF-8, since a caller knows a name only so.
func asJSONHasIt(name string) string { return string([]rune(name)) }

// shortRows splits long lines, and hides nothing of them.
func shortRows(diff string) iter.Seq[diffRow] {
	return func(yield func(diffRow) bool) {
		for line := range patch.Lines(diff) {
			row := diffRow{Line: line}
			for row.Kind != patch.File && len(row.Text) > rowBytes {
				first := row
				if first.Text = phrase.Head(row.Text, rowBytes); !yield(first) {
					return
				}
				row = diffRow{Line: patch.Line{Kind: row.Kind, Text: row.Text[len(first.Text):]}, Continues: true}
			}
			if !yield(row) {
				return
			}
		}
	}
}
