package schedule

import (
	"testing"
	"testing/synctest"
	"time"
)

func (s *simulation) wantState(source *source, want State) {
	s.t.Helper()
	if got := s.scheduler.Standing(source.task).State; got != want {
		s.t.Errorf("%s has the state %d, want %d", source.name, got, want)
	}
}

func TestLateFailureClosesTheGateUntilAnAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t)
		gate := new(Gate)
		probe := s.add(nil, Settings{Gate: gate, Access: Probe})
		child := s.add(probe, Settings{Gate: gate})
		beside := s.add(nil, Settings{Gate: gate, Access: Risky})

		probe.behaviour = behaviour{takes: time.Minute, outcome: Failed}
		s.collect(timeout)
		s.wantState(child, Stuck)
		s.wantState(beside, Stuck)
		time.Sleep(time.Minute)

		s.behave(func(*source) behaviour { return behaviour{outcome: Skipped} })
		s.collect(timeout)
		s.wantState(child, Withheld)
		s.wantState(beside, Withheld)
		if child.starts+beside.starts > 0 {
			t.Error("the device was asked")
		}

		// A quick error shows that it is not stuck any more.
		s.behave(func(*source) behaviour { return behaviour{outcome: Failed} })
		s.collect(timeout)
		s.wantState(child, Fresh)
		s.wantState(beside, Fresh)
	})
}

func TestRemovedTaskKeepsItsLaneUntilItReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t)
		lane := new(Lane)
		hanging, removed, kept := s.add(nil, Settings{Lane: lane}), s.add(nil, Settings{Lane: lane}), s.add(nil, Settings{Lane: lane})
		hanging.hangs = true
		s.collect(timeout)
		s.scheduler.SetChildren(nil, []*Task{removed.task, kept.task})
		s.collect(timeout)
		if blocker := s.scheduler.Standing(kept.task).Blocker; blocker != hanging.task {
			t.Errorf("it waits for %v", blocker)
		}

		// The lane wakes the first in line, which then goes away.
		s.releaseHangs()
		synctest.Wait()
		s.scheduler.SetChildren(nil, []*Task{kept.task})
		s.collect(timeout)
		if hanging.starts != 1 || removed.starts != 0 || kept.starts != 1 {
			t.Errorf("they started %d, %d and %d times, want 1, 0 and 1", hanging.starts, removed.starts, kept.starts)
		}
	})
}

func TestChangeFreesATaskFromItsOldLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t)
		lane := new(Lane)
		s.add(nil, Settings{Lane: lane}).hangs = true
		moved := s.add(nil, Settings{Lane: lane})
		s.collect(timeout)
		s.wantState(moved, Stuck)

		moved.settings = Settings{Rank: Last}
		s.scheduler.Change(moved.task, moved.settings)
		s.collect(timeout)
		s.wantState(moved, Fresh)
	})
}

const sampleTakes = timeout * 3 / 4

// sampler is a Job that takes long enough to count as stuck.
type sampler struct{}

func (sampler) Name() string { return "sampler" }

func (sampler) Run() Outcome {
	time.Sleep(sampleTakes)
	return Answered
}

func TestSamplesAndProbesKeepEachOtherOutOnlyIfTheyTakeLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t)
		gate := new(Gate)
		counters := s.add(nil, Settings{Gate: gate, Access: Probe})
		sample := NewTask(sampler{}, Settings{Gate: gate, Access: Sample})

		go s.scheduler.TryRun(sample)
		synctest.Wait()
		s.collect(timeout)
		if waited := counters.started.Sub(s.began); waited != 0 {
			t.Errorf("the collection's read waited %v for a sample that had just begun", waited)
		}
		time.Sleep(slowAfter)
		s.collect(timeout)
		if waited := counters.started.Sub(s.began); waited != sampleTakes-slowAfter {
			t.Errorf("the collection's read began after %v, want after the slow sample", waited)
		}

		counters.hangs = true
		s.collect(timeout)
		if s.scheduler.TryRun(sample) {
			t.Error("a sample was taken of a device that is stuck")
		}
		s.releaseHangs()
		synctest.Wait()
		if !s.scheduler.TryRun(sample) {
			t.Error("no sample was taken of a device that answers")
		}
	})
}

func TestSamplesThatAreInNobodysWayDelayNoCollection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t)
		counters := s.add(nil, Settings{Lane: new(Lane)})
		for range 2 * slotCount {
			go s.scheduler.TryRun(NewTask(sampler{}, Settings{Gate: new(Gate), Access: Sample}))
		}
		synctest.Wait()
		s.collect(timeout)
		s.wantState(counters, Fresh)
		if took := time.Since(s.began); took != 0 {
			t.Errorf("the collection took %v", took)
		}
	})
}

func TestRiskyTaskWaitsForASlowProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t)
		gate := new(Gate)
		quick := s.add(nil, Settings{Gate: gate, Access: Probe})
		slow := s.add(nil, Settings{Gate: gate, Access: Probe})
		risky := s.add(quick, Settings{Gate: gate, Access: Risky})
		quick.takes = 200 * time.Millisecond
		slow.takes = 500 * time.Millisecond
		s.collect(timeout)
		if waited := risky.started.Sub(s.began); waited != slow.takes {
			t.Errorf("it started after %v, want after the slow probe", waited)
		}
	})
}

// The device's answer always comes just after another task has taken the shared lane for the rest of the collection.
func TestRiskyTaskBehindALateAnswerGetsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t)
		rtnl, gate := new(Lane), new(Gate)
		listing := s.add(nil, Settings{})
		s.add(listing, Settings{Lane: rtnl}).takes = 600 * time.Millisecond
		probe := s.add(listing, Settings{Gate: gate, Access: Probe})
		risky := s.add(probe, Settings{Lane: rtnl, Gate: gate, Access: Risky})
		listing.takes = 1500 * time.Millisecond
		probe.takes = time.Millisecond

		s.collect(timeout)
		s.wantState(risky, CutOff)
		time.Sleep(time.Minute)
		s.collect(timeout)
		s.wantState(risky, Fresh)
	})
}

func TestTaskRestsForItsInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t)
		slow := s.add(s.add(nil, Settings{}), Settings{Interval: 5 * time.Minute})
		collectAfter := func(pause time.Duration, wantStarts int) {
			t.Helper()
			time.Sleep(pause)
			s.collect(timeout)
			if slow.starts != wantStarts {
				t.Errorf("it has started %d times, want %d", slow.starts, wantStarts)
			}
		}
		collectAfter(0, 1)
		collectAfter(4*time.Minute, 1)
		s.wantState(slow, Fresh)
		collectAfter(time.Minute, 2)

		// A read that asked nothing has earned no rest, but one that failed has.
		slow.outcome = Skipped
		collectAfter(5*time.Minute, 3)
		slow.outcome = Failed
		collectAfter(time.Second, 4)
		collectAfter(time.Second, 4)

		s.scheduler.Wake(slow.task)
		collectAfter(time.Second, 5)
	})
}
