//go:build unix

package main

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// A screen is kalka login in a real pseudo-terminal. Its text is all that the person sees, echo included.
type screen struct {
	*process
	keyboard *os.File
}

func (c customer) terminalLogin(args ...string) screen {
	cmd := c.command(append([]string{"login", "tbank", "--upstream", c.url}, args...)...)
	keyboard, err := pty.Start(cmd)
	assert.NilError(c.t, err)
	p := &process{t: c.t, cmd: cmd, done: make(chan struct{})}
	go func() {
		_, _ = io.Copy(p, keyboard) // it ends with an error when the process does
		_ = cmd.Wait()              // wait reports the status
		close(p.done)
	}()
	c.t.Cleanup(func() { _ = cmd.Process.Kill(); <-p.done; _ = keyboard.Close() })
	return screen{p, keyboard}
}

// answer waits for a prompt at the end of the screen, and types.
func (s screen) answer(prompt, keys string) {
	s.t.Helper()
	s.await(prompt + `[^\n]*: $`)
	_, err := io.WriteString(s.keyboard, keys)
	assert.NilError(s.t, err)
}

var tbankFactors = map[string][2]string{"otp": {"Code", standin.OTP}, "password": {"Password", standin.Password}, "pin": {"PIN", standin.PIN}}

func TestTBankLoginInATerminal(t *testing.T) {
	for _, order := range []string{"otp", "otp password", "otp password complete", "otp pin", "otp password pin", "password otp", "pin otp password complete"} {
		t.Run(order, func(t *testing.T) {
			c := newCustomer(t, strings.Fields(order)...)
			s := c.terminalLogin()
			s.answer("Phone number", "8 900 555-01-01\r")
			s.answer("Phone model", "Pixel 8\r")
			s.answer("iOS version", "\r")
			s.answer("Screen size", "1080 х 2400\r")
			s.answer("Language", "ru\r")
			s.answer("Time zone", "Europe/Samara\r")
			for _, step := range strings.Fields(order) {
				if factor, asked := tbankFactors[step]; asked {
					s.answer(factor[0], factor[1]+"\r")
				}
			}
			assert.Equal(t, s.wait(), 0, s.text())
			assert.Check(t, strings.Contains(s.text(), "Europe/Samara") && strings.Contains(s.text(), "Android"), "what is not secret is echoed")

			seen, saved := strings.ReplaceAll(s.text(), c.home, ""), filesIn(t, c.home)["stand-in/vault/tbank.json"]
			for step, factor := range tbankFactors {
				assert.Check(t, is.Equal(strings.Contains(seen, factor[0]), strings.Contains(order, step)), "the %s is asked for only when the bank does", step)
				assert.Check(t, !strings.Contains(seen, factor[1]) && !strings.Contains(saved, `"`+factor[1]+`"`), step)
			}
			for _, secret := range c.bank.Secrets() {
				assert.Check(t, !strings.Contains(seen, secret), secret)
			}
			c.assertBalances()
			assertNoneOnDisk(t, c.home, regexp.MustCompile(standin.OTP+`|pa55|9005550101`))
		})
	}
}

func TestTBankAsksAboutTheDeviceOnce(t *testing.T) {
	c := newCustomer(t, "otp", "pin", "password")
	c.env = []string{"TBANK_DEVICE_MODEL=Test1,2", "TBANK_DEVICE_LANGUAGE=en", "TBANK_PASSWORD=" + standin.Password, "TBANK_PIN=" + standin.PIN}
	first := c.terminalLogin(standin.Phone)
	first.answer("Screen size", "big\r")
	first.answer(`will not do[^\n]*\nScreen size`, "800x1600\r")
	first.answer("Time zone", "180\r")
	first.answer("Code", "49\x03") // Ctrl-C
	assert.Equal(t, first.wait(), 2)
	assert.Check(t, is.Len(c.bank.Take(), 2), "half a code is not sent")

	// The terminal is left as it was found.
	fresh, other, err := pty.Open()
	assert.NilError(t, err)
	defer func() { _, _ = fresh.Close(), other.Close() }()
	want, err := term.GetState(int(fresh.Fd()))
	assert.NilError(t, err)
	got, err := term.GetState(int(first.keyboard.Fd()))
	assert.NilError(t, err)
	assert.Check(t, *got == *want)

	second := c.terminalLogin(standin.Phone)
	second.answer(`^Code`, standin.OTP+"\r")
	assert.Equal(t, second.wait(), 0, second.text())
}

func TestTBankLoginStopsAtAnUnknownStep(t *testing.T) {
	c := newCustomer(t, "otp", "selfie")
	c.env = withDevice()
	s := c.terminalLogin(standin.Phone)
	s.answer("^Code", standin.OTP+"\r")
	assert.Equal(t, s.wait(), 2)
	assert.Check(t, is.Contains(s.text(), `the step "selfie"`))
	assert.Check(t, is.Len(c.bank.Take(), 3))
}
