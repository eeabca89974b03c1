//go:build !(linux && cgo)

package gpu

func probe(_ int, send func(answer)) {
	send(answer{Error: "this build of Roost cannot see GPUs, because it was made without cgo"})
}

func watch(func(reading) bool) {}
