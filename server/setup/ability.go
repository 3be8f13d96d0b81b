package setup

// An Ability is something that a person may want of a service, for kalka status.
type Ability struct {
	What string
	// Lacks is "" if it can be done now. Next is then the command that supplies it.
	Lacks, Next string
}
