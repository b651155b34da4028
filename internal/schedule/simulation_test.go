package schedule

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

// The clock in these tests is synctest's, which moves only when every goroutine waits.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const timeout = 2 * time.Second

// behaviour is what a simulated read does.
type behaviour struct {
	takes   time.Duration
	hangs   bool
	outcome Outcome
}

// simulation is a host of simulated sources. It watches every read, and fails the test if one breaks a rule.
type simulation struct {
	t         *testing.T
	scheduler *Scheduler
	sources   []*source
	top       []*Task

	mu sync.Mutex
	// release ends the reads that hang when it is closed.
	release chan struct{}
	// began and deadline are those of the last collection.
	began, deadline time.Time
	collecting      bool
}

// source is a Job. The simulation's lock guards the fields below settings.
type source struct {
	*simulation
	name     string
	task     *Task
	parent   *source
	children []*Task
	settings Settings

	behaviour
	running       bool
	started       time.Time
	starts, ends  int
	parentAnswers int
	failedLate    bool
}

func newSimulation(t *testing.T) *simulation {
	s := &simulation{t: t, scheduler: New(timeout), release: make(chan struct{})}
	t.Cleanup(func() {
		s.releaseHangs()
		time.Sleep(time.Hour)
	})
	return s
}

func (s *simulation) add(parent *source, settings Settings) *source {
	added := &source{simulation: s, name: fmt.Sprint("source ", len(s.sources)), parent: parent, settings: settings}
	added.task = NewTask(added, settings)
	s.sources = append(s.sources, added)
	if parent == nil {
		s.top = append(s.top, added.task)
		s.scheduler.SetChildren(nil, s.top)
	} else {
		parent.children = append(parent.children, added.task)
		s.scheduler.SetChildren(parent.task, parent.children)
	}
	return added
}

// addDevices adds a tree like that of the RDMA devices, and a few sources beside it.
func (s *simulation) addDevices(random *rand.Rand, count int) {
	listing := s.add(nil, Settings{})
	rtnl := new(Lane)
	for range count {
		rank := Rank(random.IntN(2))
		counters, links, gate := new(Lane), new(Lane), new(Gate)
		device := s.add(listing, Settings{Rank: rank, Lane: counters})
		for range 1 + random.IntN(2) {
			port := s.add(device, Settings{Rank: rank, Lane: counters, Gate: gate, Access: Probe})
			link := s.add(port, Settings{Rank: rank, Lane: links, Gate: gate})
			s.add(port, Settings{Rank: Last, Gate: gate, Background: true})
			if random.IntN(2) == 0 {
				risky := Settings{Rank: Last, Lane: rtnl, Gate: gate, Access: Risky}
				s.add(s.add(link, risky), risky)
			}
		}
	}
	for range random.IntN(4) {
		s.add(nil, Settings{})
	}
}

func (s *source) Name() string { return s.name }

func (s *source) Run() Outcome {
	behaviour, release := s.begin()
	time.Sleep(behaviour.takes)
	if behaviour.hangs {
		<-release
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = false
	s.ends++
	s.failedLate = behaviour.outcome == Failed && time.Since(s.started) >= timeout
	for _, other := range s.sources {
		if other.parent == s && !s.failedLate {
			other.parentAnswers++
		}
	}
	return behaviour.outcome
}

// begin checks that the source may start now.
func (s *source) begin() (behaviour, chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	forbid := func(broken bool, what string) {
		if broken {
			s.t.Errorf("%s started %s", s.name, what)
		}
	}
	forbid(s.running, "twice at once")
	forbid(!s.collecting || !now.Before(s.deadline), "outside a collection")
	// A probe is also read for the sake of a risky source that was cut off.
	forbid(s.parent != nil && s.settings.Access != Probe && s.starts >= s.parentAnswers, "more often than its parent has answered")

	young, deviceAnswered := 0, false
	for _, other := range s.sources {
		sameGate := s.settings.Gate != nil && other.settings.Gate == s.settings.Gate
		age := now.Sub(other.started)
		if sameGate && other.settings.Access != Risky && other.ends > 0 && !other.started.Before(s.began) {
			deviceAnswered = true
		}
		if !other.running {
			continue
		}
		if age < slowAfter {
			young++
		}
		forbid(s.settings.Lane != nil && other.settings.Lane == s.settings.Lane, "in a lane that is in use")
		forbid(sameGate && s.settings.Access != Probe && other.settings.Access == Probe && age > timeout/2, "while its device is stuck")
	}
	forbid(young >= slotCount, "without a free slot")
	forbid(s.settings.Access == Risky && !deviceAnswered, "before its device has answered")

	s.running = true
	s.started = now
	s.starts++
	return s.behaviour, s.release
}

// behave sets what each source does from now on.
func (s *simulation) behave(choose func(*source) behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, source := range s.sources {
		source.behaviour = choose(source)
	}
}

func (s *simulation) releaseHangs() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.release)
	s.release = make(chan struct{})
	for _, source := range s.sources {
		source.hangs = false
	}
}

// collect returns the sources whose reads both began and ended in the collection.
func (s *simulation) collect(limit time.Duration) (read []*source) {
	s.mu.Lock()
	s.began = time.Now()
	s.deadline = s.began.Add(limit)
	s.collecting = true
	s.mu.Unlock()

	s.scheduler.Collect(s.t.Context(), s.deadline)
	synctest.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.collecting = false
	if took := time.Since(s.began); took > limit {
		s.t.Errorf("a collection with %v took %v", limit, took)
	}
	for _, source := range s.sources {
		if source.starts > 0 && !source.running && !source.started.Before(s.began) {
			read = append(read, source)
		}
	}
	return read
}

// finishedReads returns their number for each source.
func (s *simulation) finishedReads() (counts []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, source := range s.sources {
		counts = append(counts, source.ends)
	}
	return counts
}

var seedFactor = flag.Uint64("seeds", 1, "try this many times as many seeds")

// forEachSeed names each run after its seed, so that it can be repeated alone.
func forEachSeed(t *testing.T, seeds uint64, run func(*simulation, *rand.Rand)) {
	for seed := range seeds * *seedFactor {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { run(newSimulation(t), rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return 1 + time.Duration(random.Int64N(int64(limit)))
}

// misbehave runs collections with random deadlines and pauses, in which random sources are slow, fail or hang.
func misbehave(s *simulation, random *rand.Rand) {
	for range 1 + random.IntN(6) {
		s.behave(func(*source) behaviour {
			b := behaviour{takes: upTo(random, 20*time.Millisecond), hangs: random.IntN(40) == 0}
			if random.IntN(6) == 0 {
				b.takes = upTo(random, 2*timeout)
			}
			if random.IntN(8) == 0 {
				b.outcome = Failed
			}
			return b
		})
		s.collect(upTo(random, timeout))
		time.Sleep(upTo(random, 2*timeout))
	}
	s.behave(func(*source) behaviour { return behaviour{takes: time.Millisecond} })
	time.Sleep(2 * time.Minute)
}

func TestEverySourceIsReadInTheNextHealthyCollection(t *testing.T) {
	forEachSeed(t, 60, func(s *simulation, random *rand.Rand) {
		s.addDevices(random, 1+random.IntN(10))
		misbehave(s, random)
		s.releaseHangs()
		time.Sleep(time.Second)

		read := s.collect(timeout)
		time.Sleep(time.Second) // A background read that was slow the last time is not waited for.
		for _, source := range s.sources {
			state := s.scheduler.Standing(source.task).State
			started := !source.started.Before(s.began)
			if state != Fresh || !started || !source.settings.Background && !slices.Contains(read, source) {
				s.t.Errorf("%s was not read; its state is %d", source.name, state)
			}
		}

		// By now nothing is left over, so each is read just once.
		before := s.finishedReads()
		s.collect(timeout)
		for i, reads := range s.finishedReads() {
			if reads != before[i]+1 {
				s.t.Errorf("%s was read %d times in a steady collection", s.sources[i].name, reads-before[i])
			}
		}
	})
}

// waitsForAHang reports whether the source, or one above it, hangs or shares a lane or a gate with one that does.
func (s *source) waitsForAHang() bool {
	for _, other := range s.sources {
		sameLane := s.settings.Lane != nil && other.settings.Lane == s.settings.Lane
		sameGate := s.settings.Gate != nil && other.settings.Gate == s.settings.Gate
		if other.running && other.started.Before(s.began) && (other == s || sameLane || sameGate) {
			return true
		}
	}
	return s.parent != nil && s.parent.waitsForAHang()
}

func TestHangsCostOnlyWhatWaitsForThem(t *testing.T) {
	forEachSeed(t, 60, func(s *simulation, random *rand.Rand) {
		s.addDevices(random, 1+random.IntN(10))
		misbehave(s, random)

		read := s.collect(timeout)
		if took := time.Since(s.began); took > timeout/4 {
			s.t.Errorf("the collection waited %v for reads that are known to hang", took)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, source := range s.sources {
			wasRead := slices.Contains(read, source) || source.settings.Background && !source.started.Before(s.began)
			standing := s.scheduler.Standing(source.task)
			if !wasRead && !source.waitsForAHang() {
				s.t.Errorf("%s is healthy, and was not read", source.name)
			}
			if wasRead != (standing.State == Fresh) || standing.State == CutOff {
				s.t.Errorf("%s has the state %d, and whether it was read is %v", source.name, standing.State, wasRead)
			}
		}
	})
}

// Each source always takes the same time here, so the deadline always meets the same ones unless they take turns.
func TestNoSourceStarves(t *testing.T) {
	forEachSeed(t, 8, func(s *simulation, random *rand.Rand) {
		s.addDevices(random, 1+random.IntN(20))
		limit := 200*time.Millisecond + upTo(random, time.Second)
		s.behave(func(source *source) behaviour {
			// A risky source needs its device's answer in the same collection, so some read of the device has to fit into one.
			if source.settings.Gate == nil && random.IntN(10) == 0 {
				return behaviour{takes: upTo(random, 2*limit)}
			}
			return behaviour{takes: upTo(random, 90*time.Millisecond)}
		})
		for window := range 2 {
			before := s.finishedReads()
			for range 60 {
				s.collect(limit)
				time.Sleep(time.Minute)
			}
			for i, reads := range s.finishedReads() {
				if reads == before[i] {
					s.t.Errorf("%s (%+v) was not read in window %d", s.sources[i].name, s.sources[i].settings, window)
				}
			}
		}
	})
}
