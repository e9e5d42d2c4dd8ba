package store

// S3 has no locks, so a folder there is held by a lease: an object that its holder rewrites at every renewal,
// and that another may take once it has stopped changing. Each write of it is conditional on the version before,
// so two processes never both succeed. No clocks are compared.
//
// A holder may stall, lose the lease unawares, and go on. So its writes are fenced: each is conditional on a
// version of its object that was seen before a renewal that succeeded, and so cannot replace a successor's.
// Deleting and moving cannot be made conditional everywhere; they are sent only soon after a renewal.

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
)

// renewal is the time between renewals. Tests shorten it.
var renewal = 2 * time.Second

// A lease lapses once it has looked the same so many times, a quarter of a renewal apart.
// Counting looks, and not time, keeps an outage of S3 from ending it.
const looksToLapse = 20

// ErrHeld says that another process holds a folder, and ErrOusted that it has taken it from this one.
var (
	ErrHeld   = errors.New("another process holds the folder")
	ErrOusted = errors.New("another bayesq has taken over")
)

// Hold makes this process the only writer of a tree, by the file of this name, until it calls release or dies.
// It must write through the tree that is returned.
func Hold(ctx context.Context, tree Tree, name string) (_ Tree, release func(), _ error) {
	s, remote := tree.(s3)
	if !remote {
		lock := flock.New(tree.Locate(name), flock.SetPermissions(0o666))
		locked, err := lock.TryLock()
		if err == nil && !locked {
			err = ErrHeld
		}
		return tree, func() { _ = lock.Unlock() }, err
	}
	s.lease = nil
	l := &lease{store: s, name: name, owner: rand.Text()}
	if err := l.acquire(ctx); err != nil {
		return nil, nil, err
	}
	held, stop := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for sleep(held, renewal) == nil && !l.ended.Load() {
			_ = l.confirm(held, time.Now()) // a missed renewal is made up by the next
		}
	})
	s.lease = l
	return s, func() {
		stop()
		renewing.Wait()
		l.release(held)
	}, nil
}

type lease struct {
	store       s3 // unfenced
	name, owner string
	// versions has the ETag of each object that was written under the lease, by key.
	versions sync.Map
	// renewed is when the last renewal that succeeded was sent, and ended is set once there can be no other.
	renewed atomic.Pointer[time.Time]
	ended   atomic.Bool

	mu    sync.Mutex // guards the rest, and is held during a renewal
	etag  string
	count int
}

// look returns the lease's owner, if it has one, and its ETag, if it exists.
func (l *lease) look(ctx context.Context) (owner, etag string, _ error) {
	r, err := l.store.Open(ctx, l.name, 0, ToEnd)
	if err != nil {
		return "", "", IgnoreAbsent(err)
	}
	defer r.Close()
	text, err := io.ReadAll(r)
	owner, _, _ = strings.Cut(string(text), " ")
	return owner, unquoted(r.(*s3Reader).etag), err
}

func (l *lease) acquire(ctx context.Context) error {
	var lastOwner string
	for same := 0; ; same++ {
		owner, etag, err := l.look(ctx)
		switch {
		case err != nil:
			return err
		case etag != l.etag && owner != "" && owner == lastOwner:
			return ErrHeld
		case etag != l.etag:
			lastOwner, l.etag, same = owner, etag, 0
		}
		if owner == "" || same >= looksToLapse {
			if err := l.renew(ctx); !errors.Is(err, ErrOusted) {
				return err
			}
		}
		if err := sleep(ctx, renewal/4); err != nil {
			return err
		}
	}
}

func (l *lease) renew(ctx context.Context) error {
	sent := time.Now()
	l.count++
	err := l.write(ctx, fmt.Sprint(l.owner, " ", l.count))
	if err == nil {
		l.renewed.Store(&sent)
	}
	return err
}

func (l *lease) write(ctx context.Context, text string) error {
	for range mostConflicts {
		etag, err := l.store.put(ctx, l.name, []byte(text), ifStill(l.etag))
		if err == nil {
			l.etag = etag
		}
		if !isConflict(err) {
			return err
		}
		// An earlier try of ours may have gone through, and its answer been lost.
		owner, etag, err := l.look(ctx)
		if err != nil {
			return err
		}
		if owner != l.owner && etag != l.etag {
			return l.ousted()
		}
		l.etag = etag
	}
	return l.badServer()
}

// mostConflicts bounds the tries of a conditional write that nobody else should be competing for.
const mostConflicts = 10

func (l *lease) ousted() error { return fmt.Errorf("%w %s", ErrOusted, l.store.Locate(".")) }

func (l *lease) badServer() error {
	return fmt.Errorf("the server of %s keeps refusing conditional writes (If-Match), which a run folder needs", l.store.Locate("."))
}

// confirm makes sure that the lease was held at some time after since.
func (l *lease) confirm(ctx context.Context, since time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended.Load() {
		return l.ousted()
	}
	if l.renewed.Load().After(since) {
		return nil
	}
	err := l.renew(ctx)
	l.ended.Store(errors.Is(err, ErrOusted))
	return err
}

// check makes sure that the lease, if there is one, is well short of lapsing.
func (l *lease) check(ctx context.Context) error {
	since := time.Now().Add(-renewal * looksToLapse / 4 / 2)
	if l == nil || !l.ended.Load() && l.renewed.Load().After(since) {
		return nil
	}
	return l.confirm(ctx, since)
}

// release empties the lease, which unlike deleting it can be made conditional.
func (l *lease) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.ended.Swap(true) {
		_ = l.write(ctx, "") // or else it lapses
	}
}

func (l *lease) note(key, etag string) {
	if l != nil {
		l.versions.Store(key, etag)
	}
}

// fenced writes an object, under a condition if the store is held by a lease. Unless look is set, it first
// tries the version that it last wrote, or else that there is none.
func (s s3) fenced(ctx context.Context, name string, look bool, write func(condition) (etag string, err error)) error {
	if s.lease == nil {
		_, err := write(condition{})
		return err
	}
	known, _ := s.lease.versions.Load(*s.key(name))
	version, _ := known.(string)
	for range mostConflicts {
		if look {
			info, err := s.stat(ctx, name)
			if IgnoreAbsent(err) != nil {
				return err
			}
			if err := s.lease.confirm(ctx, time.Now()); err != nil {
				return err
			}
			version = info.ETag
		}
		etag, err := write(ifStill(version))
		if !isConflict(err) {
			s.lease.note(*s.key(name), etag)
			return err
		}
		look = true
	}
	return s.lease.badServer()
}
