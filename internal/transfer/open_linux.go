package transfer

import "github.com/roost-sched/roost/internal/asuser"

// A daemon acts for a user on a thread that can still read its own process through /proc. These keep out of it.
var (
	openPath      = asuser.OpenFile
	openDirectory = asuser.OpenRoot
	checkRegular  = asuser.CheckRegular
)
