package pack

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
)

func (r *rig) set(operation, key, value string) {
	r.t.Helper()
	_, err := r.open().Set(r.t.Context(), operation, key, value)
	assert.NilError(r.t, err)
}

func TestARenameTakesAlongMentionsAndBlocks(t *testing.T) {
	t.Parallel()
	r := shopRig(t)
	r.edit(manifestFile, `"hosts"`, `"refusals": {"get_cart": []}, "probes": [{"operation": "get_cart"}, {"operation": "get_news", "args": {"a": "{get_cart:count}"}}], "hosts"`)
	r.verify(get(2, "/cart", noTotal))
	r.set("get_cart", "name", "basket")

	assert.DeepEqual(t, r.open().Contract(addItem).Needs, []string{"basket"})
	assert.Equal(t, r.blockers(addItem), "FIELD_REMOVED total")
	for name, text := range r.files() {
		assert.Check(t, !strings.Contains(name+text, "get_cart"), name)
	}
	r.accept()
	assert.Equal(t, len(r.open().Contracts), 3)
}

func TestWhatIsSetOutlastsAccept(t *testing.T) {
	t.Parallel()
	r := shopRig(t)
	r.set(addItem, "needs", "get_news, get_cart")
	r.set("get_cart", "effect", "write")
	r.set("get_news", "summary", "Today's\nnews.")
	r.set("get_news", "hidden", "true")
	r.add(get(2, "/news", `{"title":"x","lead":"y"}`))
	r.accept()

	p := r.open()
	assert.DeepEqual(t, p.Contract(addItem).Needs, []string{"get_news"})
	assert.Equal(t, p.Contract("get_cart").Effect, contracts.Write)
	assert.Equal(t, p.Contract("get_news").Summary, "Today's news.")
	assert.Assert(t, p.Contract("get_news").Hidden)
	assert.Equal(t, p.Contract("get_news").Format, 2)

	r.set(addItem, "effect", "read")
	assert.Equal(t, len(r.open().Contract(addItem).Needs), 0)
}

func TestSetRefuses(t *testing.T) {
	t.Parallel()
	r := shopRig(t)
	r.set(addItem, "effect", "money")
	before := r.files()
	for _, tc := range [][4]string{
		{addItem, "effect", "write", "never lowers"},
		{addItem, "effect", "harmless", "is not an effect"},
		{addItem, "name", "get_news", "is taken"},
		{addItem, "name", "../pack", "lower-case letters"},
		{addItem, "needs", addItem, "only a read can be needed"},
		{addItem, "needs", "get_nothing", "no operation"},
		{"get_cart", "needs", "get_news", "only a write needs"},
		{"get_cart", "hidden", "maybe", "true or false"},
		{"get_cart", "route", "GET a/b", "cannot be set"},
		{"get_nothing", "summary", "a", "no operation"},
	} {
		_, err := r.open().Set(t.Context(), tc[0], tc[1], tc[2])
		assert.Check(t, err != nil && strings.Contains(err.Error(), tc[3]), "%v: %v", tc, err)
	}
	assert.DeepEqual(t, r.files(), before)

	builtin, err := Open("pyaterochka", HomeAt(t.TempDir()))
	assert.NilError(t, err)
	_, err = builtin.Set(t.Context(), "cart_get", "effect", "write")
	assert.ErrorContains(t, err, "built in")
}

func TestANewReadChecksTheWritesThatHadNone(t *testing.T) {
	t.Parallel()
	r := shopRig(t)
	r.set("get_cart", "effect", "write")
	assert.Equal(t, len(r.open().Contract(addItem).Needs), 0)
	r.set("get_cart", "effect", "read")
	assert.DeepEqual(t, r.open().Contract(addItem).Needs, []string{"get_cart"})
}
