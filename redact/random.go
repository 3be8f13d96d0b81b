package redact

import "strings"

// pairCost[a][b] is the surprise, in bits, of letter b after letter a in a
// word, as a hex digit. Index 26 is the edge of the word. The pairs were
// counted over the words in the comments of Go's own source, with a fifth of
// the weight given to transliterated Russian.
var pairCost = [27]string{
	"9545775a5b635395c3437689563", // a
	"3667379c36828738d44648ab584", // b
	"395838835d45892895635aaa7d4", // c
	"5986288b38768649b658589b691", // d
	"584366797a75538673348685783", // e
	"4878339c2da48737d4654cad6b3", // f
	"5a7939654d957538d45858ad991", // g
	"2b672cab3d567539d565699b7c3", // h
	"5645565b8c654246a544a5c7655", // i
	"37a626bc5dda7a37da3a2c8dcd4", // j
	"399939733d868638b545579d883", // k
	"3886388a3d749638d95557ad383", // l
	"25872a9a3d775743d95749bd6d3", // m
	"494446394a678548a843669c5a3", // n
	"7655666b6b544265d3445459674", // o
	"3a783a864c749834c3545aad6d4", // p
	"acaa9cbc9dd8b8abd66a1cddcd4", // q
	"386627693c675637d544578c5a3", // r
	"595938a44c567755a843498c5b2", // s
	"497828952d868848d446588a5a3", // t
	"5446565c5d544374d333abd8776", // u
	"2b992c9c3d67973ad767b8da484", // v
	"38973a843d96b438d347bc7dad3", // w
	"464535973ad98872d9a388d67d3", // x
	"37795c8a6d776555d6555c8d481", // y
	"3c752cb24d69b54bd7a776ad664", // z
	"454445564855455484345567879", // start
}

// Costs, in bits, of spelling a character at random and as part of a name.
const (
	oneCaseBits   = 4.7 // one of 26 letters
	mixedCaseBits = 5.7 // one of 52 letters
	digitsBits    = 0.3 // what allowing digits adds to either
	digitBits     = 3.3 // one of 10 digits

	abbreviationBits = 5 // a short word is no word but an abbreviation
	seamBits         = 2 // two words are written as one
	scrapBits        = 5 // a word in a mixed-case name is a letter or two, and no common word
	plainBits        = 9 // the odds against a token of letters in one case, which few services issue
	capitalsBits     = 2 // a word in a mixed-case name is all capitals
	numberBits       = 5 // a number stands in a name

	maxAbbreviation = 5
)

var shortWords = setOf("id is to by of in on at as or no up my me if do ip db os ui ms")

// randomness returns the evidence, in bits, that a run of ASCII letters and
// digits was drawn at random rather than made of words: the log of the ratio of
// the two likelihoods. It is negative for most names.
func randomness(s string) float64 {
	perChar := oneCaseBits
	mixed := len(s) > 1 && strings.ContainsFunc(s[1:], isUpper) && strings.ContainsFunc(s, isLower)
	if mixed {
		perChar = mixedCaseBits
	}
	if strings.ContainsFunc(s, isDigit) {
		perChar += digitsBits
	}
	bits := -perChar * float64(len(s))
	if !mixed && hasWordShape(s) {
		bits -= plainBits
	}
	for s != "" {
		n := span(s, isDigit)
		if n > 0 {
			bits += numberBits + digitBits*float64(n)
		} else {
			n = wordLen(s)
			bits += wordCost(s[:n])
			if mixed && n <= 2 && !shortWords.has(s[:n]) {
				bits += scrapBits
			}
			if mixed && n > 1 && isUpper(rune(s[1])) {
				bits += capitalsBits
			}
		}
		s = s[n:]
	}
	return bits
}

// hasWordShape reports whether s is letters, with at most the one digit of
// "oauth2" or "html2pdf".
func hasWordShape(s string) bool {
	n := span(s, isLetter)
	return n >= len(s)-1 || n >= 3 && s[n] == '2' && all(s[n+1:], isLetter)
}

// wordLen returns the length of the camelCase word that s, which starts with
// an ASCII letter, starts with. Digits end it.
func wordLen(s string) int {
	n := span(s, isUpper)
	if n > 1 && opensWord(s[n:]) {
		return n - 1
	}
	return n + span(s[n:], isLower)
}

func wordCost(word string) float64 {
	if len(word) == 1 {
		return oneCaseBits + abbreviationBits
	}
	const edge = 26
	sum, prev := 0, edge
	for i := range len(word) {
		next := int(word[i]|0x20) - 'a'
		sum += min(pairBits(prev, next), pairBits(prev, edge)+pairBits(edge, next)+seamBits)
		prev = next
	}
	cost := float64(sum + pairBits(prev, edge))
	if len(word) <= maxAbbreviation {
		return min(cost, float64(len(word))*oneCaseBits+abbreviationBits)
	}
	return cost
}

func pairBits(a, b int) int {
	c := int(pairCost[a][b])
	if c > '9' {
		return c - 'a' + 10
	}
	return c - '0'
}

// minScored is the shortest run that says anything about randomness.
const minScored = 5

// totalRandomness adds up the evidence of the runs of letters and digits in s.
// Plain words beside a token do not excuse it.
func totalRandomness(s string) float64 {
	var bits float64
	for part := range strings.FieldsFuncSeq(s, func(r rune) bool { return !isASCIIAlnum(r) }) {
		if len(part) >= minScored && !all(part, isDigit) && !technical.has(part) && !isPrerelease(part) {
			bits += max(0, randomness(part))
		}
	}
	return bits
}

// isPrerelease reports whether part is written like v1p1beta1.
func isPrerelease(part string) bool {
	stage := strings.Trim(part[1:], "0123456789p")
	return part[0] == 'v' && isDigit(rune(part[1])) && stages[stage]
}

// tokenPrefixes start the credentials of well-known issuers.
var tokenPrefixes = []string{
	"tok_", "sk_live_", "sk_test_", "pk_live_", "pk_test_", "rk_live_", "whsec_",
	"ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "ya29.", "AIza", "y0_A",
}

func hasTokenPrefix(s string) bool {
	for _, prefix := range tokenPrefixes {
		if len(s) >= len(prefix)+4 && s[0] == prefix[0] && strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}
