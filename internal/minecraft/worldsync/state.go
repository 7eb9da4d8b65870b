package worldsync

import (
	"reflect"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"skerry.dev/skerry/internal/kube/status"
)

const maxMessage = 600

// ownPort matches the near end in the error of a connection. It differs each time, and each new message is a write to a status.
var ownPort = regexp.MustCompile(`\S+:\d+->`)

// state is what a pod's copy shares with the answers to its agent.
type state struct {
	stallTime time.Duration

	mutex    sync.Mutex
	ordered  Orders
	reported Progress
	// These are closed, and made anew, at each change of the orders and at each that isNews.
	newOrders, news chan struct{}
	// workedAt is when this side last read or wrote a part of the world. movedAt also counts the other side, and the order to finish.
	workedAt, movedAt time.Time
}

func newState(stallTime time.Duration) *state {
	return &state{stallTime: stallTime, newOrders: make(chan struct{}), news: make(chan struct{})}
}

// orders returns the present ones, and a channel that is closed when they change.
func (s *state) orders() (Orders, <-chan struct{}) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.ordered, s.newOrders
}

func (s *state) setOrders(orders Orders) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if reflect.DeepEqual(orders, s.ordered) {
		return
	}
	if !s.ordered.Finish {
		s.movedAt = time.Now()
	}
	s.ordered = orders
	close(s.newOrders)
	s.newOrders = make(chan struct{})
}

// progress returns the present one, and a channel that is closed when there is news.
func (s *state) progress() (Progress, <-chan struct{}) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	progress := s.reported
	progress.Copied = max(0, min(progress.Copied, progress.Total))
	progress.Stalled = s.ordered.Finish && !progress.Verified && time.Since(s.movedAt) > s.stallTime
	return progress, s.news
}

func (s *state) report(change func(*Progress)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	before := s.reported
	// Verified is the last word.
	if before.Verified {
		return
	}
	change(&s.reported)
	if isNews(before, s.reported) {
		close(s.news)
		s.news = make(chan struct{})
	}
}

func (s *state) setCopied(bytes int64) { s.report(func(p *Progress) { p.Copied = bytes }) }

func (s *state) setTotal(bytes int64) { s.report(func(p *Progress) { p.Total = bytes }) }

func (s *state) setVerified() {
	s.report(func(p *Progress) {
		*p = Progress{Copied: p.Total, Total: p.Total, BulkDone: p.BulkDone, Verified: true}
	})
}

// fail reports why a connection has ended, or was not made.
func (s *state) fail(err error) {
	s.report(func(p *Progress) {
		p.BulkDone = false
		p.Refused = !isLinkError(err)
		p.Message = printable(ownPort.ReplaceAllString(err.Error(), ""))
	})
}

// connected takes back the report of a cut. That of a refusal stays until recovered is called.
func (s *state) connected() {
	s.report(func(p *Progress) {
		if !p.Refused {
			p.Message = ""
		}
	})
}

func (s *state) recovered() {
	s.report(func(p *Progress) {
		p.Refused = false
		p.Message = ""
	})
}

// worked notes that this side has got further. Attempts that end in the same refusal again get nowhere.
func (s *state) worked() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.reported.Refused {
		s.workedAt = time.Now()
		s.movedAt = s.workedAt
	}
}

func (s *state) peerWorked() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.movedAt = time.Now()
}

// heartbeat tells the other side whether this one has worked lately, and how much it holds.
func (s *state) heartbeat(lately time.Duration) message {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return message{Kind: kindHeartbeat, Busy: time.Since(s.workedAt) < lately, Copied: s.reported.Copied}
}

// printable makes a text with file names, or from another cluster, fit for a status and a terminal.
func printable(text string) string {
	replace := func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}
	return status.Clip(strings.Map(replace, text), maxMessage)
}
