package har

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

// selectionDigest returns a few letters that stand for the fields an operation
// selects. The order of the fields does not count, and no value goes into it.
func selectionDigest(doc *ast.QueryDocument, op *ast.OperationDefinition) string {
	var fragments []string
	for _, f := range doc.Fragments {
		fragments = append(fragments, f.Name+outline(f.SelectionSet))
	}
	slices.Sort(fragments)
	return digestOf(string(op.Operation) + outline(op.SelectionSet) + strings.Join(fragments, " "))
}

func digestOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	// Syllables, unlike hex digits, are not mistaken for an id and masked.
	const consonants, vowels, syllables = "bdfgklmnprstvz", "aeiou", 4
	var digest []byte
	for i := range syllables {
		digest = append(digest, consonants[int(sum[2*i])%len(consonants)], vowels[int(sum[2*i+1])%len(vowels)])
	}
	return string(digest)
}

func outline(set ast.SelectionSet) string {
	var parts []string
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			if s.Name == "__typename" { // which clients add by themselves
				continue
			}
			alias := s.Alias
			if strings.ContainsAny(alias, "0123456789") { // made from an id or a counter
				alias = ""
			}
			parts = append(parts, alias+":"+s.Name+outline(s.SelectionSet))
		case *ast.InlineFragment:
			parts = append(parts, "..."+s.TypeCondition+outline(s.SelectionSet))
		case *ast.FragmentSpread:
			parts = append(parts, "..."+s.Name)
		}
	}
	slices.Sort(parts)
	return "{" + strings.Join(slices.Compact(parts), " ") + "}"
}
