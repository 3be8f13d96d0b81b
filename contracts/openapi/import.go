package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

const maxOperations = 10_000

// Options says where a document's operations are served. With neither field,
// each is on the first server that the document gives it.
type Options struct {
	// Hosts, from [pack.ParseHost], chooses among the servers. A single host also
	// completes a server that is relative or missing.
	Hosts []string
	// BaseURL, from [ParseBaseURL], takes the place of every server. If it has no
	// path, that of a relative server is kept.
	BaseURL *url.URL
}

// A Spec is a document as contracts, ready for [pack.Pack.Add].
type Spec struct {
	Manifest  *pack.Manifest
	Contracts []*contracts.Contract // sorted by operation
	// Skipped lists the operations that have no contract, and Notes those whose
	// contract says less than, or other than, a reader of the document would expect.
	Skipped, Notes []Remark
	// OtherHosts lists the document's servers that were not chosen, unless a base URL replaced them all.
	OtherHosts []string
}

// A Remark is something to tell about one operation. It is fit to print.
type Remark struct {
	Operation string // its method and path, or its contract's name; or else the part of the document that is meant
	Text      string
}

type importer struct {
	*resolver
	opts            Options
	spec            *Spec
	servers         []server
	defaultSecurity []map[string][]string
	offered         map[string]bool                   // the hosts of the servers met so far
	routes          map[string]bool                   // the keys of the routes that have a contract
	moved           map[fixtures.Route]fixtures.Route // where a base URL has put exported routes
	drafts          []*draft
	noServer        int // operations skipped for want of a host
}

// Read makes contracts from an OpenAPI 3.0 to 3.2 document in JSON or YAML. It
// fails if the document is none, or if no operation in it can be expressed.
func Read(r io.Reader, opts Options) (*Spec, error) {
	doc, err := readSource(r)
	if err != nil {
		return nil, err
	}
	if err := checkVersion(doc); err != nil {
		return nil, err
	}
	im := &importer{resolver: newResolver(doc), opts: opts, offered: map[string]bool{}, routes: map[string]bool{}, moved: map[fixtures.Route]fixtures.Route{}}
	m := &pack.Manifest{}
	for _, part := range []struct {
		key string
		to  any
	}{{"servers", &im.servers}, {"security", &im.defaultSecurity}, {"x-kalka-pack", m}} {
		if err := decode(doc.get(part.key).text, part.to); err != nil {
			return nil, fmt.Errorf("in %s, %w: correct it", part.key, err)
		}
	}
	if m.Format > newestFormat {
		return nil, fmt.Errorf("it was exported in format %d, and this kalka reads up to format %d: upgrade kalka", m.Format, newestFormat)
	}
	im.spec = &Spec{Manifest: portable(m)}
	if opts.BaseURL != nil || len(opts.Hosts) > 0 {
		im.spec.Manifest.Hosts, im.spec.Manifest.PlainHTTP = nil, nil
	}
	paths := doc.get("paths").all()
	for _, path := range sortedKeys(paths) {
		if !strings.HasPrefix(path, "x-") {
			im.pathItem(path, paths[path])
		}
	}
	for _, name := range sortedKeys(doc.get("webhooks").all()) {
		im.skip("webhook "+name, errors.New("the service sends it, so it is no operation"))
	}
	im.rehomeLinks()
	im.assemble()
	if len(im.spec.Contracts) == 0 {
		return nil, im.whyEmpty()
	}
	for _, name := range sortedKeys(im.unknownTypes) {
		im.spec.Notes = append(im.spec.Notes, Remark{fmt.Sprintf("type %q", shown(name)), "JSON Schema has no such type, so a value of it may be anything"})
	}
	im.finishManifest()
	return im.spec, nil
}

var knownVersion = lazyregexp.New(`^3\.[0-2](\.|$)`)

func checkVersion(doc *source) error {
	switch version := doc.word("openapi"); {
	case doc.word("swagger") != "":
		return errors.New("it is Swagger 2.0, and kalka reads OpenAPI 3.0 to 3.2: convert it first, for instance with swagger2openapi")
	case version == "" && doc.get("log").get("entries").text != nil:
		return errors.New("it is a HAR file: import it with kalka import-har")
	case version == "":
		return errors.New(`it is not an OpenAPI document, since it has no "openapi" key: name an OpenAPI 3 file`)
	case !knownVersion.MatchString(version):
		return fmt.Errorf("it is OpenAPI %s, and kalka reads 3.0 to 3.2: convert it first", shown(version))
	}
	return nil
}

func (im *importer) skip(operation string, why error) {
	if errors.Is(why, errNoServer) {
		im.noServer++
	}
	im.spec.Skipped = append(im.spec.Skipped, Remark{shown(operation), shown(why.Error())})
}

func (im *importer) whyEmpty() error {
	skipped := im.spec.Skipped
	switch {
	case len(skipped) == 0:
		return errors.New("it describes no operations: name the file that has the paths")
	case im.noServer > 0:
		return errNoServer
	case slices.ContainsFunc(skipped, func(r Remark) bool { return r.Text == errOtherHost.Error() }):
		return fmt.Errorf("its servers are on %s: give one of them to --host, or use --base-url for another", shown(strings.Join(sortedKeys(im.offered), ", ")))
	}
	return fmt.Errorf("none of its %d operations can be imported; for instance %s: %s", len(skipped), skipped[0].Operation, skipped[0].Text)
}

func (im *importer) pathItem(path string, item *source) {
	var err error
	for hops := 0; err == nil && item.word("$ref") != ""; hops++ {
		if item, err = im.doc.find(item.word("$ref")); hops == maxChain {
			err = errCircle
		}
	}
	var shared operation
	if err == nil {
		err = errors.Join(decode(item.get("servers").text, &shared.Servers), decode(item.get("parameters").text, &shared.Parameters))
	}
	if err != nil {
		im.skip(path, err)
		return
	}
	each := func(method string, from *source) {
		op := &operation{}
		err := decode(from.text, op)
		method = strings.ToUpper(cmp.Or(method, op.Method))
		if err == nil {
			op.Parameters = slices.Concat(shared.Parameters, op.Parameters)
			for _, servers := range [][]server{shared.Servers, im.servers} {
				if len(op.Servers) == 0 {
					op.Servers = servers
				}
			}
			err = im.operation(method, path, op)
		}
		if err != nil {
			im.skip(method+" "+path, err)
		}
	}
	for _, method := range slices.Concat(methods, []string{"query"}) { // which, like the next, is from 3.2
		if from := item.get(method); from.text != nil {
			each(method, from)
		}
	}
	additional := item.get("additionalOperations").all()
	for _, method := range sortedKeys(additional) {
		each(method, additional[method])
	}
	more := item.get(moreKey).all()
	for _, i := range sortedKeys(more) {
		each("", more[i])
	}
}

func (im *importer) operation(method, path string, op *operation) error {
	if len(im.drafts) >= maxOperations {
		return fmt.Errorf("the file has more than %d operations", maxOperations)
	}
	base, err := im.base(op.Servers)
	if err != nil {
		return err
	}
	if op.Contract != nil {
		path = cmp.Or(op.Contract.Path, path)
	}
	route, err := routeOf(method, base, path, op)
	if err != nil {
		return err
	}
	effect, _ := contracts.GuessEffect(&fixtures.Fixture{Route: route})
	if op.Contract != nil {
		im.noteMove(method, path, op, route)
	}
	d := &draft{op: op, base: base, Contract: contracts.Contract{
		Format: fixtures.Format, Operation: "unnamed", Summary: shown(op.Summary), Effect: cmp.Or(op.Effect, effect), Needs: op.Needs,
	}}
	if op.Contract != nil {
		err = im.restore(d, route)
	} else {
		err = im.derive(d, route)
	}
	if err == nil {
		err = d.Validate()
	}
	if err != nil {
		return err
	}
	if key := route.Key(); op.Contract == nil && im.routes[key] {
		return errors.New("another operation has the same route")
	}
	im.routes[route.Key()] = true
	im.drafts = append(im.drafts, d)
	return nil
}

func effectOf(method string) contracts.Effect {
	if method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions {
		return contracts.Read
	}
	return contracts.Write
}

// derive makes a contract from what OpenAPI itself says.
func (im *importer) derive(d *draft, route fixtures.Route) (err error) {
	v := &contracts.Variant{Name: "default", Route: route, Evidence: contracts.Evidence{Request: contracts.Reported, Answer: contracts.Reported}}
	rq := &request{im, &contracts.Type{Kind: contracts.TypeObject}, v}
	if err := rq.build(d.op); err != nil {
		return err
	}
	if d.Variants = []*contracts.Variant{v}; len(rq.args.Fields) > 0 {
		d.Args = rq.args
	}
	d.cut, err = im.answer(v, d.op)
	return err
}

// restore makes the contract that an operation was exported from. What was
// observed is only reported here, since its fixtures have not come along.
func (im *importer) restore(d *draft, route fixtures.Route) (err error) {
	w := d.op.Contract
	v := &w.Variant
	d.Operation, d.Args, d.Result, d.Variants = w.Operation, w.Args, w.Result, []*contracts.Variant{v}
	d.Sometimes, d.Rows, d.Hidden = w.Sometimes, w.Rows, w.Hidden
	v.Route, v.Answer = route, nil
	for _, grade := range []*contracts.Grade{&v.Evidence.Request, &v.Evidence.Answer} {
		if *grade == contracts.Observed {
			*grade = contracts.Reported
		}
	}
	if v.Profile != "" && v.Profile != "default" && im.spec.Manifest.Profiles[v.Profile] == nil {
		return fmt.Errorf("its profile %q is not in x-kalka-pack", v.Profile)
	}
	if w.Answer != nil {
		v.Answer, d.cut, err = im.shape(im.term(w.Answer))
	}
	if w.Tagged != nil && sameCounts(w.Tagged, v.Answer) {
		v.Answer = w.Tagged
	}
	return err
}

// finishManifest allows the hosts that the contracts are on.
func (im *importer) finishManifest() {
	m := im.spec.Manifest
	m.Format = fixtures.Format
	for _, d := range im.drafts {
		host := contracts.HostOf(d.base)
		delete(im.offered, host)
		if !m.Allows(d.base) {
			m.Hosts = append(m.Hosts, host)
		}
		if own := d.Active().Route.Host; d.base.Scheme == "http" && pack.IsLoopback(d.base) && !slices.Contains(m.PlainHTTP, own) {
			m.PlainHTTP = append(m.PlainHTTP, own)
		}
	}
	for _, host := range sortedKeys(im.offered) {
		if im.opts.BaseURL == nil {
			im.spec.OtherHosts = append(im.spec.OtherHosts, shown(host))
		}
	}
}
