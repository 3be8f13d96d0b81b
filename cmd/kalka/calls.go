package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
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

// The most doubts that are listed under one route, and words in each.
const maxDoubts, maxDoubtWords = 8, 12

// printDoubts lists, under a route, the keys and tags that a person should look over.
func printDoubts(w io.Writer, f *fixtures.Fixture) {
	doubts := f.Doubts()
	for _, d := range doubts[:min(len(doubts), maxDoubts)] {
		words := strings.Join(d.Words[:min(len(d.Words), maxDoubtWords)], ", ")
		if more := len(d.Words) - maxDoubtWords; more > 0 {
			words += fmt.Sprintf(" and %d more", more)
		}
		kind := "keys"
		if d.Tags {
			kind = "tags"
		}
		fmt.Fprintf(w, "            %s of %s\n", kind, redact.Clean(d.At.String()+": "+words, 400))
	}
	if more := len(doubts) - maxDoubts; more > 0 {
		fmt.Fprintf(w, "            and %d more in its fixture\n", more)
	}
}
