package cpu

type attender[C float] struct{}

func (a *attender[C]) run(*job) {}
