package ports

import "sync"

// netdevAssignments says which source reads the statistics of each netdev. Two devices can use one netdev, as
// Soft-RoCE on top of an mlx5 port does, and its statistics must not be counted under both.
type netdevAssignments struct {
	mu       sync.Mutex
	byNetdev map[string]*memberReader
}

// acquire reports whether the netdev is assigned to r. The first source that asks gets it, but a software device has to give
// it up to any other driver, which knows the adapter behind the netdev.
func (a *netdevAssignments) acquire(r *memberReader) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byNetdev == nil {
		a.byNetdev = map[string]*memberReader{}
	}
	current := a.byNetdev[r.netdev]
	if current == nil || (current.driver.isSoftware() && !r.driver.isSoftware()) {
		a.byNetdev[r.netdev] = r
	}
	return a.byNetdev[r.netdev] == r
}

// isAssigned reports whether any source has the netdev.
func (a *netdevAssignments) isAssigned(netdev string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.byNetdev[netdev] != nil
}

// release frees the netdev, if it is assigned to r.
func (a *netdevAssignments) release(r *memberReader) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byNetdev[r.netdev] == r {
		delete(a.byNetdev, r.netdev)
	}
}
