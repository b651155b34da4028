package schedule

import "container/heap"

// fairTurn is how often a queue ignores the ranks and gives out the task that has waited longest, so that no rank starves.
const fairTurn = 8

// queue holds due tasks. It gives them out by rank, and within a rank the least recently started first.
type queue struct {
	ranks [rankCount]taskHeap
	pops  int
}

func (q *queue) push(t *Task) {
	t.queue = q
	t.rank = t.settings.Rank
	if t.urgent {
		t.rank = First
	}
	heap.Push(&q.ranks[t.rank], t)
}

// pop returns nil if the queue is empty.
func (q *queue) pop() *Task {
	ignoreRanks := q.pops%fairTurn == fairTurn-1
	var chosen *Task
	for _, tasks := range q.ranks {
		if len(tasks) == 0 {
			continue
		}
		if chosen == nil || ignoreRanks && tasks[0].waitedLonger(chosen) {
			chosen = tasks[0]
		}
	}
	if chosen != nil {
		q.pops++
		q.remove(chosen)
	}
	return chosen
}

func (q *queue) remove(t *Task) {
	heap.Remove(&q.ranks[t.rank], t.position)
	t.queue = nil
}

func (q *queue) isEmpty() bool {
	for _, tasks := range q.ranks {
		if len(tasks) > 0 {
			return false
		}
	}
	return true
}

// taskHeap implements heap.Interface.
type taskHeap []*Task

func (h taskHeap) Len() int           { return len(h) }
func (h taskHeap) Less(i, j int) bool { return h[i].waitedLonger(h[j]) }

func (h taskHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position = i
	h[j].position = j
}

func (h *taskHeap) Push(task any) {
	t := task.(*Task) //nolint:errcheck // only tasks are pushed
	t.position = len(*h)
	*h = append(*h, t)
}

func (h *taskHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return t
}
