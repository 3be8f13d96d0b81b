package openapi

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

const anyMedia = "*/*"

func essence(mediaType string) string {
	name, _, _ := strings.Cut(strings.ToLower(mediaType), ";")
	return strings.TrimSpace(name)
}

// findMedia returns the description of a media type, whatever its parameters, or nil.
func findMedia(content map[string]*media, want string) *media {
	for _, mediaType := range sortedKeys(content) {
		if essence(mediaType) == want {
			return content[mediaType]
		}
	}
	return nil
}

// jsonMedia returns the plainest kind of JSON in content, or nil. Some generators
// write */* for it.
func jsonMedia(content map[string]*media) (mediaType string, body *media) {
	wanted := []string{mediaJSON}
	for _, mediaType := range sortedKeys(content) {
		if name := essence(mediaType); strings.HasSuffix(name, "+json") || name == "text/json" {
			wanted = append(wanted, name)
		}
	}
	for _, mediaType := range append(wanted, anyMedia) {
		if body := findMedia(content, mediaType); body != nil {
			return mediaType, body
		}
	}
	return "", nil
}

// message follows a body's or a response's reference, and those of its media types.
func (im *importer) message(m *message) (*message, error) {
	m, err := follow(im.doc, m)
	if err != nil {
		return nil, err
	}
	return m, im.followMedia(m.Content)
}

func (im *importer) followMedia(content map[string]*media) (err error) {
	for _, mediaType := range sortedKeys(content) {
		if content[mediaType], err = follow(im.doc, content[mediaType]); err != nil {
			return err
		}
	}
	return nil
}

// answer sets what a variant returns, by all the operation's success responses
// together. It reports whether a limit cut the shape short.
func (im *importer) answer(v *contracts.Variant, op *operation) (cut bool, err error) {
	var success []string
	redirects := false
	for _, status := range sortedKeys(op.Responses) {
		switch code, _ := strconv.Atoi(status); {
		case status[0] == '2', status == "default" && success == nil && !redirects: // which sorts last
			success = append(success, status)
		case status[0] == '3' && code != http.StatusNotModified:
			redirects = true
		case code == http.StatusNotFound, code == http.StatusGone:
			v.Errors = append(v.Errors, code)
		}
	}
	bodies := &schema{}
	returns := map[contracts.Returns]bool{contracts.ReturnsRedirect: success == nil && redirects}
	for _, status := range success {
		kind, body, err := im.response(status, op.Responses[status])
		if err != nil {
			return false, err
		}
		if returns[kind] = true; kind == contracts.ReturnsJSON {
			bodies.AnyOf = append(bodies.AnyOf, body)
		}
	}
	switch {
	case v.Route.Method == http.MethodHead:
		v.Returns = contracts.ReturnsEmpty
	case returns[contracts.ReturnsJSON] && !returns[contracts.ReturnsBytes]:
		v.Answer, cut, err = im.shape(im.term(bodies))
	case returns[contracts.ReturnsBytes]:
		v.Returns = contracts.ReturnsBytes
	case returns[contracts.ReturnsRedirect]:
		v.Returns = contracts.ReturnsRedirect
	case returns[contracts.ReturnsEmpty] && !returns[contracts.ReturnsAny]:
		v.Returns = contracts.ReturnsEmpty
	default:
		v.Returns, v.Evidence.Answer = contracts.ReturnsAny, contracts.Assumed
	}
	return cut, err
}

// response says what one success response holds.
func (im *importer) response(status string, m *message) (contracts.Returns, *schema, error) {
	m, err := im.message(m)
	if err != nil {
		return "", nil, err
	}
	mediaType, body := jsonMedia(m.Content)
	switch {
	case status == "204" || status == "205":
		return contracts.ReturnsEmpty, nil, nil
	case len(m.Content) == 0: // which more often means that nobody wrote it down
		return contracts.ReturnsAny, nil, nil
	case body == nil:
		return contracts.ReturnsBytes, nil, nil
	}
	o, err := im.outline(im.term(body.Schema))
	switch {
	case err != nil:
		return "", nil, err
	case o.is(fixtures.File):
		return contracts.ReturnsBytes, nil, nil
	case mediaType == anyMedia && !o.is(fixtures.Object) && !o.is(fixtures.Array):
		return contracts.ReturnsAny, nil, nil
	}
	return contracts.ReturnsJSON, body.Schema, nil
}
