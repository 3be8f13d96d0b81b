package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/pack"
)

// removeMerged makes room for traffic that was split into calls, and returns the pack as it then is.
func removeMerged(cmd *cobra.Command, p *pack.Pack, traffic *pack.Traffic) (*pack.Pack, error) {
	if len(p.Merged()) == 0 {
		return p, nil
	}
	removed, err := p.RemoveMerged(cmd.Context(), traffic)
	if err != nil {
		return nil, err
	}
	for _, operation := range removed {
		fmt.Fprintf(cmd.ErrOrStderr(), "Removed %s: each of its calls gets a contract of its own at the next accept.\n", operation)
	}
	return p.Current(cmd.Context())
}

// printNotes shows each note as a paragraph.
func printNotes(w io.Writer, notes []string) {
	for _, note := range notes {
		fmt.Fprintf(w, "\n%s\n", note)
	}
}
