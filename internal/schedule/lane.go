package schedule

// Lane lets only one of its tasks run at a time. However many tasks it has, a hang costs it one thread.
// The zero value is ready to use.
type Lane struct {
	holder  *Task
	waiting queue
}

// wakeLane moves the lane's next task to the ready queue, if the lane is free. One at a time is enough,
// as long as this is called again whenever such a task does not take the lane after all.
func (s *Scheduler) wakeLane(lane *Lane) {
	if lane == nil || lane.holder != nil {
		return
	}
	if next := lane.waiting.pop(); next != nil {
		s.ready.push(next)
	}
}
