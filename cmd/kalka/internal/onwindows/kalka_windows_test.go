package onwindows

import (
	"bufio"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/windows"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func TestDemo(t *testing.T) {
	assert.Check(t, cmp.Contains(newUser(t).run(0, "demo"), "CONTRACT_DRIFT"))
}

func TestImportAcceptGenerateAndVerify(t *testing.T) {
	u := newUser(t).withShop()
	u.run(0, "contracts", "generate", "--pack", "shop", "--out", "shopapi")
	u.run(0, "contracts", "generate", "--pack", "shop", "--out", "shopapi", "--check")
	u.run(0, "contracts", "verify", "--pack", "shop", "--har", "shop.har")
	report := u.run(1, "contracts", "verify", "--pack", `.\shop\`, "--har", "shop-changed.har", "--format", "sarif")
	assert.Check(t, cmp.Contains(report, `"uri": "shop/contracts/get_cart.json"`))
	u.run(0, "contracts", "accept", "--pack", "shop", "get_cart")
	u.run(0, "contracts", "verify", "--pack", "shop", "--har", "shop-changed.har")
}

func transfer(amount int) string {
	return fmt.Sprintf(`{"amount":%d,"to_account":%q}`, amount, standin.Friend)
}

func TestAPayment(t *testing.T) {
	u := newUser(t)
	bank := u.bank()
	assert.Equal(t, bank.OK("transfer", transfer(500)).Get("status"), "paid")
	assert.Check(t, cmp.Regexp(`paid +500.00 RUB`, u.run(0, "attempts", "tbank", "--stand-in")))
	assert.Equal(t, strings.TrimSpace(u.run(0, "home")), filepath.Join(u.profile, ".kalka"))
	assert.Check(t, !strings.Contains(bank.Stderr(), "mode 0"))
}

func TestTwoHomes(t *testing.T) {
	u := newUser(t)
	roaming := filepath.Join(u.profile, `AppData\Roaming\kalka`)
	private := filepath.Join(u.profile, `AppData\Local\Packages\Claude_abc\LocalCache\Roaming\kalka`)
	payIn := func(home string, amount int) { // as a release does that knows of no other home
		bank := u.with("USERPROFILE="+t.TempDir(), "APPDATA=", "LOCALAPPDATA=", "KALKA_HOME="+home).bank()
		bank.OK("transfer", transfer(amount))
		bank.Close()
	}
	payIn(private, 500)
	assert.Equal(t, strings.TrimSpace(u.run(0, "home")), private)
	running := u.bank()
	running.OK("transfer", transfer(600))

	payIn(roaming, 700)
	u.run(0, "config", "tbank", "--stand-in", "payments.max_daily", "2000")
	assert.Check(t, cmp.Contains(running.Fails("transfer", transfer(10), "JOURNAL_FAULT").Text, "kalka home join"))
	running.OK("get_balances", "")
	assert.Check(t, cmp.Contains(u.run(0, "status"), "kalka home join"))

	t.Log(u.run(0, "home", "join"))
	assert.Check(t, running.Call("transfer", transfer(10)).Error != nil)
	assert.Check(t, cmp.Contains(u.run(0, "attempts", "tbank", "--stand-in"), "600.00"))
	restarted := u.bank()
	assert.Check(t, cmp.Contains(restarted.Fails("transfer", transfer(300), "OVER_LIMIT").Text, "1800.00"))
	restarted.OK("transfer", transfer(200))
	running.Close()
	u.run(0, "home", "join")
	assert.Check(t, cmp.Contains(u.run(0, "home", "join"), "nothing to join"))
}

func TestAFileThatAScannerHasOpen(t *testing.T) {
	u := newUser(t).withShop()
	contract := filepath.Join(u.dir, `shop\contracts\get_cart.json`)
	set := []string{"contracts", "set", "--pack", "shop", "get_cart", "summary"}
	written := func() string {
		text, err := os.ReadFile(contract)
		assert.NilError(t, err)
		return string(text)
	}
	scan := func(share uint32) windows.Handle {
		file, err := windows.CreateFile(windows.StringToUTF16Ptr(contract), windows.GENERIC_READ, share, nil, windows.OPEN_EXISTING, 0, 0)
		assert.NilError(t, err)
		return file
	}

	scanner := scan(windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE)
	u.run(0, append(set, "While it lets others write.")...)
	assert.Check(t, cmp.Contains(written(), "While it lets others write."))
	assert.NilError(t, windows.CloseHandle(scanner))

	scanner = scan(windows.FILE_SHARE_READ)
	assert.Check(t, cmp.Contains(u.run(2, append(set, "First.")...), "close any program"))
	assert.NilError(t, windows.CloseHandle(scanner))
	u.run(0, "contracts", "list", "--pack", "shop")
	assert.Check(t, cmp.Contains(written(), "First."))

	scanner = scan(windows.FILE_SHARE_READ)
	cmd := u.command(append(set, "Second.")...)
	assert.NilError(t, cmd.Start())
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(u.dir, `shop\.kalka-commit`)); err == nil {
			break
		}
	}
	time.Sleep(200 * time.Millisecond) // for the first tries to fail
	assert.NilError(t, windows.CloseHandle(scanner))
	assert.NilError(t, cmd.Wait())
	assert.Check(t, cmp.Contains(written(), "Second."))
}

func TestProgramsWithTheirOwnTemporaryFoldersTakeTurns(t *testing.T) {
	u := newUser(t).withShop()
	var all sync.WaitGroup
	for i := range 6 {
		cmd := u.with("TMP="+t.TempDir()).command("contracts", "set", "--pack", []string{"shop", "SHOP"}[i%2], "get_cart", "summary", fmt.Sprint("Try ", i))
		all.Go(func() {
			out, err := cmd.CombinedOutput()
			assert.Check(t, err, "%s", out)
		})
	}
	all.Wait()
	u.run(0, "contracts", "verify", "--pack", "shop", "--har", "shop.har")
}

func TestWaitingForALockSaysSo(t *testing.T) {
	u := newUser(t).withShop()
	locks, err := os.OpenFile(filepath.Join(u.profile, ".kalka.lock"), os.O_RDWR, 0)
	assert.NilError(t, err)
	const all = 1<<31 - 1
	assert.NilError(t, windows.LockFileEx(windows.Handle(locks.Fd()), windows.LOCKFILE_EXCLUSIVE_LOCK, 0, all, all, &windows.Overlapped{}))
	cmd := u.command("contracts", "list", "--pack", "shop")
	stderr, err := cmd.StderrPipe()
	assert.NilError(t, err)
	assert.NilError(t, cmd.Start())
	said, _ := bufio.NewReader(stderr).ReadString('\n') // the check below reports a lack of it
	assert.NilError(t, locks.Close())
	assert.Check(t, cmp.Contains(said, "waiting for another process"))
	assert.NilError(t, cmd.Wait())
}

func TestAPathHasOneStateHoweverItIsTyped(t *testing.T) {
	u := newUser(t).withShop()
	state := func(path string) string {
		return regexp.MustCompile(`state +(.*)`).FindString(u.run(0, "status", path))
	}
	want, full := state("shop"), filepath.Join(u.dir, "shop")
	assert.Check(t, cmp.Contains(want, `\shop-`))
	short := make([]uint16, windows.MAX_PATH)
	_, err := windows.GetShortPathName(windows.StringToUTF16Ptr(full), &short[0], windows.MAX_PATH)
	assert.NilError(t, err)
	for _, path := range []string{
		`SHOP\`, `..\projects/Shop`, `shop\PACK.JSON`, strings.ToUpper(full), strings.ToLower(full), filepath.ToSlash(full),
		`\\?\` + full, windows.UTF16ToString(short),
	} {
		assert.Check(t, cmp.Equal(state(path), want), path)
	}
}

func TestAPasswordIsNotAskedForWhereItWouldShow(t *testing.T) {
	u := newUser(t)
	bank := httptest.NewServer(standin.New(standin.Options{Steps: []string{"otp", "password"}}))
	defer bank.Close()
	login := []string{"login", "tbank", standin.Phone, "--upstream", bank.URL}

	name := fmt.Sprintf(`\\.\pipe\msys-%016x-pty0-from-master`, os.Getpid())
	pipe, err := windows.CreateNamedPipe(windows.StringToUTF16Ptr(name), windows.PIPE_ACCESS_OUTBOUND, 0, 1, 4096, 4096, 0, nil)
	assert.NilError(t, err)
	typed, err := os.Open(name)
	assert.NilError(t, err)
	defer func() { assert.Check(t, typed.Close()) }()
	defer func() { assert.Check(t, windows.CloseHandle(pipe)) }()
	inMintty := u.command(login...)
	inMintty.Stdin = typed
	assert.Check(t, cmp.Contains(u.finish(2, inMintty), "winpty"))

	scripted := u.with("TBANK_DEVICE_MODEL=StandIn1,1", "TBANK_DEVICE_SCREEN_WIDTH=1179", "TBANK_DEVICE_SCREEN_HEIGHT=2556",
		"TBANK_DEVICE_LANGUAGE=ru", "TBANK_DEVICE_TIMEZONE=Europe/Moscow").command(login...)
	scripted.Stdin = strings.NewReader(standin.OTP + "\r\n" + standin.Password + "\r\n")
	said := u.finish(0, scripted)
	assert.Check(t, !strings.Contains(said, standin.OTP) && !strings.Contains(said, standin.Password))
	assert.Check(t, cmp.Contains(said, "Logged in"))
}
