package terminal

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestOnlyMinttysPipeIsAWindow(t *testing.T) {
	for name, want := range map[string]bool{
		`\msys-1888ae32e00d56aa-pty0-from-master`:        true,
		`\cygwin-e022582115c10879-pty12-from-master-nat`: true,
		`\msys-1888ae32e00d56aa-4120-pipe-0x1`:           false,
		`\Win32Pipes.00000a5c.00000002`:                  false,
	} {
		assert.Check(t, ptyPipe.MatchString(name) == want, name)
	}
}

func TestAScriptStillAnswersForASecret(t *testing.T) {
	in, script, err := os.Pipe()
	assert.NilError(t, err)
	defer func() { assert.Check(t, in.Close()) }()
	fmt.Fprint(script, "1234\r\nmade-up")
	assert.NilError(t, script.Close())
	var out strings.Builder
	prompter := NewPrompter(in, &out)
	for _, want := range []string{"1234", "made-up"} {
		got, err := prompter.Ask(t.Context(), "Secret:", true)
		assert.NilError(t, err)
		assert.Equal(t, got, want)
	}
	assert.Equal(t, out.String(), notHidden+"\nSecret:\nSecret:\n")
}
