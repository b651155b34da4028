package testkit

func (k *Kernel) addFullOptics() {}
