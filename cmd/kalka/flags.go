package main

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures/packs"
)

// Flags that several commands share, and that choose the home.
const (
	standInFlag  = "stand-in"
	upstreamFlag = "upstream"
	demoFlag     = "demo"
)

// packFlag adds the required --pack.
func packFlag(cmd *cobra.Command) *string {
	ref := cmd.Flags().String("pack", "", "a pack's `folder`, or a built-in pack: "+strings.Join(packs.Names(), ", "))
	_ = cmd.MarkFlagRequired("pack") // fails only for a flag that does not exist
	return ref
}

// A hostList is the value of --host.
type hostList []string

func (h *hostList) Type() string   { return "host" }
func (h *hostList) String() string { return strings.Join(*h, ",") }

func (h *hostList) Set(list string) error {
	for text := range strings.SplitSeq(list, ",") {
		host, err := pack.ParseHost(strings.TrimSpace(text))
		if err != nil {
			return err
		}
		*h = append(*h, host)
	}
	return nil
}

// homeOf returns the home that a command's flags ask for.
func homeOf(cmd *cobra.Command) (pack.Home, error) {
	home, err := pack.DefaultHome()
	for _, name := range []string{standInFlag, upstreamFlag, demoFlag} {
		if f := cmd.Flag(name); f != nil && f.Changed && f.Value.String() != "false" {
			home = home.StandIn()
		}
	}
	return home, err
}

func openPack(cmd *cobra.Command, ref string) (*pack.Pack, error) {
	home, err := homeOf(cmd)
	if err != nil {
		return nil, err
	}
	return pack.OpenContext(cmd.Context(), ref, home, pack.OpenOptions{})
}

// openOrNewPack is for the commands that can start a pack. hosts is their --host.
func openOrNewPack(cmd *cobra.Command, ref string, hosts hostList) (*pack.Pack, error) {
	home, err := homeOf(cmd)
	if err != nil {
		return nil, err
	}
	p, err := pack.OpenContext(cmd.Context(), ref, home, pack.OpenOptions{OrNew: true})
	if err != nil {
		return nil, err
	}
	for _, host := range hosts {
		if p.Builtin() && !p.Manifest.Allows(&url.URL{Host: host}) {
			return nil, fmt.Errorf("a built-in pack takes no new hosts, and %s is not one of %s: name a folder with --pack instead",
				host, strings.Join(p.Manifest.Hosts, ", "))
		}
	}
	return p, nil
}
