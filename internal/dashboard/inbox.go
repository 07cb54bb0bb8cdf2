package dashboard

import (
	"net/http"
	"slices"

	"example.com/mm/internal/source/inbox"
)

// maxEntries is the most of the inbox that one request reads.
const maxEntries = 1000

func (d Dashboard) inbox(r *http.Request) (inbox.Page, error) {
	limit, err := number(r, "limit", 50, 1, maxEntries)
	if err != nil {
		return inbox.Page{}, err
	}
	return inbox.Inbox{Queue: d.Queue}.List(r.Context(), limit)
}

type dismissal struct {
	Dismissed int `json:"dismissed"`
}

func (d Dashboard) dismiss(r *http.Request) (dismissal, error) {
	n, err := inbox.Inbox{Queue: d.Queue}.Dismiss(r.Context(), r.PathValue("id"))
	return dismissal{n}, err
}

// mergeEntry merges only the commit that was listed, since an entry for another has another id.
func (d Dashboard) mergeEntry(r *http.Request) (mergeReport, error) {
	page, err := inbox.Inbox{Queue: d.Queue}.List(r.Context(), maxEntries)
	if err != nil {
		return mergeReport{}, err
	}
	i := slices.IndexFunc(page.Entries, func(e inbox.Entry) bool { return e.ID == r.PathValue("id") })
	if i < 0 {
		return mergeReport{}, refusef(http.StatusNotFound, "the inbox has no entry %.40q; it has changed, or been dealt with", r.PathValue("id"))
	}
	e := page.Entries[i]
	if e.Batch == "" || e.URL == "" {
		return mergeReport{}, refusef(http.StatusBadRequest, "the entry is not for a batch's pull request. %s", e.Next)
	}
	report, err := d.batchStore().Report(r.Context(), e.Batch)
	if err != nil {
		return mergeReport{}, err
	}
	for _, row := range report.WithFormer().Repos {
		if row.Record().URL != e.URL {
			continue
		}
		if err := d.admit(row.Repo); err != nil {
			return mergeReport{}, err
		}
		return d.merge(r.Context(), e.Batch, []string{row.Repo})
	}
	return mergeReport{}, refusef(http.StatusBadRequest, "the batch %s no longer has that pull request; merge it on the forge", e.Batch)
}
