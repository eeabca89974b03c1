package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
)

// Each host is a network namespace with one link to the sandbox's own, which routes between them. A
// cut is a rule there that drops packets without a word to either end.

func ip(namespace string, commands ...string) error {
	cmd := exec.Command("ip", "-batch", "-")
	if namespace != "" {
		cmd = exec.Command("ip", "-n", namespace, "-batch", "-")
	}
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("ip %q: %w: %s", commands, err, out)
	}
	return nil
}

// route makes the sandbox a router. A filter on the reverse path would make every cut two-way.
func route() error {
	set := func(name, value string) error { return os.WriteFile("/proc/sys/net/ipv4/"+name, []byte(value), 0) }
	return errors.Join(set("ip_forward", "1"), set("conf/all/rp_filter", "0"), set("conf/default/rp_filter", "0"))
}

// plugIn makes a host's namespace, and returns its address.
func plugIn(name string, number int) (string, error) {
	router, address := fmt.Sprintf("10.77.%d.1", number), fmt.Sprintf("10.77.%d.2", number)
	err := ip("", "netns add "+name, fmt.Sprintf("link add name to-%s type veth peer name %[1]s netns %[1]s", name),
		fmt.Sprintf("address add %s/24 dev to-%s", router, name), "link set dev to-"+name+" up")
	if err != nil {
		return "", err
	}
	return address, ip(name, "link set dev lo up", fmt.Sprintf("address add %s/24 dev %s", address, name),
		"link set dev "+name+" up", "route add default via "+router)
}

// lastRule numbers the rules, so that cuts of the same way can overlap and heal one by one.
var lastRule atomic.Int32

// way is a direction between two hosts. A nil host stands for all.
type way struct{ from, to *host }

func cut(ways ...way) (heal func() error, err error) {
	address := func(h *host) string {
		if h == nil {
			return "all"
		}
		return h.address
	}
	var add, remove []string
	for _, w := range ways {
		rule := fmt.Sprintf("pref %d from %s to %s blackhole", 1+lastRule.Add(1)%30000, address(w.from), address(w.to))
		add, remove = append(add, "rule add "+rule), append(remove, "rule del "+rule)
	}
	return func() error { return ip("", remove...) }, ip("", add...)
}
