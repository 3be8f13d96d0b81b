package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	wordRE   = regexp.MustCompile(`\p{Lu}?\p{Ll}+\d*|\p{Lu}+\d*|\d+`)
	techRE   = regexp.MustCompile(`(?i)sha\d+|base64|x509|i18n|k8s|2fa|3ds|p2p|24h|\bv\d+(beta\d|\.\d)?|^[12]\.0$`)
	dataRE   = regexp.MustCompile(`\d\d|\d\pL|^\pL?\d$|\d-\d|[ =;+/]|.@|^SKU-|.{65}`)
	secretRE = regexp.MustCompile(`eyJ[\w.-]+|(?i:bearer|basic) \S{8,}|[\w.+-]+@[\w-]+\.[\w.]+|\+\d{10,15}`)
	queryRE  = regexp.MustCompile(`(https?://[^\s?"]+)\?[^\s"]+`)
	known    sync.Map
)

// IsDataSegment reports whether a decoded path segment looks like data.
func IsDataSegment(s string) bool {
	return IsDataKey(s) || strings.HasPrefix(s, "@") || strings.ContainsFunc(s, func(r rune) bool { return r > 127 })
}

// IsDataKey reports whether a key is data rather than a field name.
func IsDataKey(s string) bool { return dataRE.MatchString(techRE.ReplaceAllString(s, "word")) }

// Words returns the lower-case words of a name.
func Words(name string) []string {
	return strings.Fields(strings.ToLower(strings.Join(wordRE.FindAllString(name, -1), " ")))
}

func endsIn(name, list string) bool {
	w := Words(name)
	return len(w) > 0 && slices.Contains(strings.Fields(list), w[len(w)-1])
}

// IsIDName reports whether the field holds an identifier.
func IsIDName(name string) bool {
	return endsIn(name, "id ids uuid guid slug code sku plu login username handle")
}

// IsSecretName reports whether the field holds a credential.
func IsSecretName(name string) bool {
	return !strings.Contains(strings.ToLower(name), "page") &&
		endsIn(name, "authorization cookie token key apikey sessionid session sid csrf password secret pin otp cvv signature")
}

// IsPersonalName reports whether the field holds personal data.
func IsPersonalName(name string) bool {
	return endsIn(name, "phone email address street flat passport birthday pan lat lon")
}

// Remember makes Text mask these values.
func Remember(secrets ...string) {
	for _, s := range secrets {
		if len(s) >= 6 {
			known.Store(s, true)
		}
	}
}

// Text masks secrets in s.
func Text(s string) string {
	for k := range known.Range {
		s = strings.ReplaceAll(s, k.(string), mask)
	}
	return secretRE.ReplaceAllString(queryRE.ReplaceAllString(s, "$1"), mask)
}

// JSON masks secrets in v.
func JSON(v jsontext.Value) jsontext.Value { return jsontext.Value(Text(string(v))) }
