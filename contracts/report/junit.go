package report

import (
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
	Out   string      `xml:"system-out"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Out     string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// writeJUnit writes a test case for each operation. What concerns none of them,
// and should not be missed, gets a case of its own.
func writeJUnit(w io.Writer, r *pack.Report, o Options) error {
	suite := junitSuite{Name: packName(r)}
	var loose []entry
	byOperation := map[string][]entry{}
	for _, e := range entries(r, o) {
		switch {
		case e.Rule == nothingChecked:
			suite.add(junitCase{Name: "something is checked", Error: &junitOutcome{e.headline(), string(e.Rule), e.message()}})
		case e.Rule == ignoreExpired:
			suite.add(junitCase{Name: "ignore " + e.Field, Skipped: &junitOutcome{Message: e.headline()}})
		case e.Operation == "":
			loose = append(loose, e)
		default:
			byOperation[e.Operation] = append(byOperation[e.Operation], e)
		}
	}
	for _, name := range slices.Sorted(slices.Values(each(slices.Concat(r.Checked, r.Unseen), inert))) {
		suite.add(caseOf(name, byOperation[name], r.Pack.Builtin()))
	}
	suite.Out = strings.TrimSpace(messages(loose) + "\n\n" + summary(r, o))
	data, err := xml.MarshalIndent(junitSuites{Name: "kalka", junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	}
	return err
}

func caseOf(operation string, list []entry, builtin bool) junitCase {
	c := junitCase{Name: operation, Out: messages(having(list, func(e entry) bool { return e.level != levelError }))}
	if len(list) > 0 && !builtin {
		c.File, _ = inRepository(list[0].File)
	}
	if failing := having(list, func(e entry) bool { return e.level == levelError }); len(failing) > 0 {
		c.Failure = &junitOutcome{failing[0].headline(), string(failing[0].Rule), messages(failing)}
	} else if unseen := having(list, func(e entry) bool { return e.Rule == operationUnseen }); len(unseen) > 0 {
		c.Skipped = &junitOutcome{Message: unseen[0].headline()}
	}
	return c
}

func (s *junitSuite) add(c junitCase) {
	c.Class = "kalka." + s.Name
	s.Cases = append(s.Cases, c)
	s.Tests++
	switch {
	case c.Error != nil:
		s.Errors++
	case c.Failure != nil:
		s.Failures++
	case c.Skipped != nil:
		s.Skipped++
	}
}

// attachments disarms the mark by which Jenkins and GitLab would publish a file that a test's output names.
var attachments = strings.NewReplacer("[[ATTACHMENT|", "[[ ATTACHMENT|")

func messages(list []entry) string {
	texts := make([]string, len(list))
	for i, e := range list {
		texts[i] = attachments.Replace(e.message())
	}
	return strings.Join(texts, "\n\n")
}
