package testkit

func (k *Kernel) addFullNeighbors() {}
