package hartest

import "github.com/go-json-experiment/json/jsontext"

const jsonType = "application/json"

// An entry is a HAR entry, with Chrome's members in Chrome's order.
type entry struct {
	Initiator    jsontext.Value `json:"_initiator,omitzero"`
	Priority     string         `json:"_priority,omitzero"`
	ResourceType string         `json:"_resourceType,omitzero"`
	Cache        struct{}       `json:"cache"`
	Connection   string         `json:"connection,omitzero"`
	Page         string         `json:"pageref,omitzero"`
	Request      request        `json:"request"`
	Response     response       `json:"response"`
	ServerIP     string         `json:"serverIPAddress,omitzero"`
	Started      string         `json:"startedDateTime"`
	Time         jsontext.Value `json:"time,omitzero"`
	Timings      jsontext.Value `json:"timings,omitzero"`
}

type request struct {
	Method      string   `json:"method"`
	URL         string   `json:"url"`
	HTTPVersion string   `json:"httpVersion"`
	Headers     []pair   `json:"headers"`
	Query       []pair   `json:"queryString"`
	Cookies     []pair   `json:"cookies"`
	HeadersSize int      `json:"headersSize"`
	BodySize    int      `json:"bodySize"`
	PostData    *content `json:"postData,omitzero"`
}

type response struct {
	Status       int            `json:"status"`
	StatusText   string         `json:"statusText"`
	HTTPVersion  string         `json:"httpVersion"`
	Headers      []pair         `json:"headers"`
	Cookies      []pair         `json:"cookies"`
	Content      content        `json:"content"`
	RedirectURL  string         `json:"redirectURL"`
	HeadersSize  int            `json:"headersSize"`
	BodySize     int            `json:"bodySize"`
	TransferSize int            `json:"_transferSize,omitzero"`
	Error        jsontext.Value `json:"_error,omitzero"`
}

type content struct {
	Size     int    `json:"size"`
	MimeType string `json:"mimeType"`
	Text     string `json:"text"`
	Encoding string `json:"encoding,omitzero"`
}

type pair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}
