package testkit

func (k *Kernel) addFullGPUs() {}
