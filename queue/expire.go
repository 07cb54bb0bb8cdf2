package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/mm/internal/store/streams"
)

// expireAtOnce is how many pages' worth of jobs leave the index in one write.
const expireAtOnce = 3

// remains are what it takes to delete a job.
type remains struct {
	place
	key    string
	inBlob bool
}

// Expire deletes the jobs that ended before a time, with their logs, blobs and
// keys, and returns how many there were.
func (q *Queue) Expire(ctx context.Context, before time.Time) (deleted int, err error) {
	for after, most := uint64(0), expireAtOnce*q.pageRows; ; {
		due, last, err := q.endedBefore(ctx, before, after, most)
		if err != nil || len(due)+deleted == 0 {
			return deleted, err
		}
		if len(due) == 0 {
			return deleted, q.scrubIndex(ctx)
		}
		// The index goes first, since it cannot see that a record is gone. After a crash, the next Expire finds the records again.
		if err := q.unlist(ctx, due, last); errors.Is(err, errIndexFull) && len(due) == most {
			most *= 2 // it can be stored again only once enough have left it
			continue
		} else if err != nil {
			return deleted, err
		}
		after = last
		for _, job := range due {
			if err := q.erase(ctx, job); err != nil {
				return deleted, err
			}
			deleted++
		}
	}
}

// endedBefore returns the next jobs to delete, and the revision of the last.
func (q *Queue) endedBefore(ctx context.Context, before time.Time, after uint64, most int) (due []remains, last uint64, err error) {
	wholes := map[string]error{}
	// An ended job is never written again, so they come in the order of their ends.
	err = q.records.Scan(ctx, ">", after, func(entry streams.Entry) error {
		id, isJob := idOfKey(entry.Key)
		if !entry.Time.Before(before) || len(due) == most {
			return streams.ErrEnough
		} else if !isJob {
			return nil
		}
		r, err := q.decode(ctx, id, entry.Value)
		if of := r.Job.Spec.Part; err == nil && of != nil {
			err = q.outlived(ctx, of.Job, before, wholes)
		}
		if errors.Is(err, ErrUnreachable) {
			return err
		}
		if err == nil && r.Job.State.Ended() { // what this mm cannot read may be unfinished
			due, last = append(due, remains{r.row().place, r.Key, r.inBlob}), entry.Revision
		}
		return nil
	})
	return due, last, err
}

var errNeeded = errors.New("the part's whole job is not past its retention")

// outlived returns nil if a whole job has no more use for its parts. It notes each answer in known.
func (q *Queue) outlived(ctx context.Context, id string, before time.Time, known map[string]error) error {
	if err, asked := known[id]; asked {
		return err
	}
	r, err := q.read(ctx, id)
	if errors.Is(err, ErrNotFound) {
		err = nil
	} else if err == nil && (!r.Job.State.Ended() || !r.Job.Ended.Before(before)) {
		err = errNeeded
	}
	known[id] = err
	return err
}

// unlist takes jobs out of the index for good: its mark is then past the last of their records.
func (q *Queue) unlist(ctx context.Context, jobs []remains, last uint64) error {
	places := make([]place, len(jobs))
	for i, job := range jobs {
		places[i] = job.place
	}
	return q.withIndex(ctx, func(x *index) error {
		if x.Mark < last {
			return fmt.Errorf("%w: its leader changed while old jobs were being deleted", ErrUnreachable)
		}
		if err := x.drop(ctx, places); err != nil {
			return err
		}
		return x.save(ctx)
	})
}

// erase keeps the record until the rest is gone, so that the next Expire finishes
// what a crash cuts short. Only a record that lies in a blob has to go before the blobs.
func (q *Queue) erase(ctx context.Context, job remains) error {
	if job.key != "" {
		if err := q.unbind(ctx, job.key, job.ID); err != nil {
			return err
		}
	}
	if err := q.log.Purge(ctx, logSubject+job.ID); err != nil {
		return err
	}
	if job.inBlob {
		if err := q.records.Delete(ctx, recordKey(job.ID)); err != nil {
			return err
		}
	}
	if err := q.blobs.Purge(ctx, blobSubject+job.ID+".>"); err != nil {
		return err
	}
	return q.records.Delete(ctx, recordKey(job.ID))
}
