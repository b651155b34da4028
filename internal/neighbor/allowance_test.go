package neighbor

import (
	"errors"
	"io/fs"
	"testing"
	"testing/synctest"
	"time"
)

var (
	linkIsUp   = Link{Up: true}
	linkIsDown = Link{Down: true}
)

func upAfter(losses uint64) Link   { return Link{Up: true, Losses: losses, HasLosses: true} }
func downAfter(losses uint64) Link { return Link{Down: true, Losses: losses, HasLosses: true} }

// countedQuery gives the same result each time that it is run.
type countedQuery struct {
	node    *Neighbor
	hasSent bool
	err     error
	runs    int
}

func (q *countedQuery) run() (*Neighbor, bool, error) {
	q.runs++
	return q.node, q.hasSent, q.err
}

func TestOneQueryForEachLinkUp(t *testing.T) {
	cases := map[string]struct {
		reads   []Link
		queries int
	}{
		"steady":                           {[]Link{upAfter(3), upAfter(3), upAfter(3)}, 1},
		"never up":                         {[]Link{linkIsDown, {}, downAfter(1)}, 0},
		"down and up":                      {[]Link{linkIsUp, linkIsDown, linkIsUp, linkIsUp}, 2},
		"recovering from an error":         {[]Link{linkIsUp, {}, linkIsUp}, 1},
		"a flap between two reads":         {[]Link{upAfter(3), upAfter(4), upAfter(4)}, 2},
		"a loss that is counted late":      {[]Link{upAfter(3), downAfter(3), upAfter(4), upAfter(4)}, 2},
		"the counter is cleared":           {[]Link{upAfter(3), upAfter(0), upAfter(0)}, 1},
		"cleared, and then a flap":         {[]Link{upAfter(3), upAfter(1)}, 2},
		"the counter fails once":           {[]Link{upAfter(3), linkIsUp, upAfter(3)}, 1},
		"a flap while the counter fails":   {[]Link{upAfter(3), linkIsUp, upAfter(4)}, 2},
		"the counter is first read later":  {[]Link{linkIsUp, upAfter(3)}, 1},
		"a flap while the state is hidden": {[]Link{upAfter(3), {Losses: 4, HasLosses: true}, upAfter(4)}, 2},
	}
	for name, tc := range cases {
		// A switch that is silent is asked no more often than one that answers.
		for _, q := range []countedQuery{{node: &Neighbor{}, hasSent: true}, {err: ErrNoAnswer, hasSent: true}} {
			var allowed allowance
			for _, link := range tc.reads {
				allowed.observe(link)
				_, _ = allowed.ask(q.run)
			}
			if q.runs != tc.queries {
				t.Errorf("%s, with the error %v: %d queries, want %d", name, q.err, q.runs, tc.queries)
			}
		}
	}
}

func TestOnlyWhatSentNothingIsTriedAgain(t *testing.T) {
	cases := map[string]struct {
		query countedQuery
		runs  int
	}{
		"silence":       {countedQuery{err: ErrNoAnswer, hasSent: true}, 1},
		"no permission": {countedQuery{err: fs.ErrPermission}, 3},
		"no module":     {countedQuery{err: errNoModule}, 11},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var allowed allowance
				allowed.observe(linkIsUp)
				for minute := range 11 {
					before := tc.query.runs
					_, err := allowed.ask(tc.query.run)
					if !errors.Is(err, tc.query.err) || IsRemembered(err) != (tc.query.runs == before) {
						t.Errorf("minute %d: got %v, and remembered is %t", minute, err, IsRemembered(err))
					}
					time.Sleep(time.Minute)
				}
				if tc.query.runs != tc.runs {
					t.Errorf("%d attempts in ten minutes, want %d", tc.query.runs, tc.runs)
				}
			})
		})
	}
}

func TestAnswerLastsUntilTheLinkIsLost(t *testing.T) {
	var allowed allowance
	q := countedQuery{node: &Neighbor{Name: "leaf"}, hasSent: true}
	for i, link := range []Link{linkIsUp, linkIsUp, {}} {
		allowed.observe(link)
		if node, err := allowed.ask(q.run); node != q.node || err != nil {
			t.Errorf("read %d: got %+v and %v", i, node, err)
		}
	}
	allowed.observe(linkIsDown)
	if node, err := allowed.ask(q.run); node != nil || err != nil {
		t.Errorf("without a link: got %+v and %v", node, err)
	}
}

func TestSlowQueryDoesNotAnswerForTheNextLink(t *testing.T) {
	var allowed allowance
	next := countedQuery{node: &Neighbor{Name: "new"}, hasSent: true}
	allowed.observe(linkIsUp)
	node, _ := allowed.ask(func() (*Neighbor, bool, error) {
		allowed.observe(linkIsDown)
		allowed.observe(linkIsUp)
		if node, _ := allowed.ask(next.run); node != nil || next.runs != 0 {
			t.Errorf("a second query has joined the first, or there is an answer: %+v", node)
		}
		return &Neighbor{Name: "old"}, true, nil
	})
	if node != nil {
		t.Errorf("got %+v, whose link has been lost", node)
	}
	if node, _ := allowed.ask(next.run); node != next.node {
		t.Errorf("got %+v for the next link", node)
	}
}
