package publish

import (
	"strings"
	"testing"

	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

func TestAReceiptGoesWithItsJob(t *testing.T) {
	ctx := t.Context()
	q, err := queue.Open(ctx, queue.Options{Dir: t.TempDir()})
	testkit.Must(t, err)
	defer q.Close()
	retry, err := q.Submit(ctx, queue.Spec{Repo: "https://git.example.com/acme/api", Run: "true"}, queue.SubmitOptions{})
	testkit.Must(t, err)
	pushers := map[string]string{"first": retry.ID, "second": strings.Repeat("a", len(retry.ID))}
	for id, pusher := range pushers {
		_, err := kv.Change(ctx, kv.Of(q), receiptKey(Plan{Job: queue.Job{ID: id}}), func(p *string) error {
			*p = pusher
			return nil
		})
		testkit.Must(t, err)
	}
	testkit.Must(t, ForgetReceipts(ctx, q))
	for id, pusher := range pushers {
		_, found, err := kv.Get[string](ctx, kv.Of(q), receiptKey(Plan{Job: queue.Job{ID: id}}))
		if want := pusher == retry.ID; err != nil || found != want {
			t.Errorf("the receipt of %s: found is %v, want %v; %v", id, found, want, err)
		}
	}
}
