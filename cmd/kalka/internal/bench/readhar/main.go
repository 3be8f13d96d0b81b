// Readhar does the least that any Go program could do with a HAR, as a yardstick
// for kalka's import.
//
//	readhar skip FILE     one jsontext pass that skips the file
//	readhar decode FILE   encoding/json decodes the file, and each JSON body into any
package main

import (
	"encoding/json"
	"log"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: readhar skip|decode FILE")
	}
	read := decode
	if os.Args[1] == "skip" {
		read = skip
	}
	if err := read(os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func skip(name string) error {
	f, err := os.Open(name) // open until the process ends
	if err != nil {
		return err
	}
	return jsontext.NewDecoder(f, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)).SkipValue()
}

type content struct{ MimeType, Text, Encoding string }

type message struct {
	Method, URL       string
	Status            int
	Headers           []struct{ Name, Value string }
	PostData, Content content
}

func decode(name string) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	var har struct {
		Log struct {
			Entries []struct{ Request, Response message }
		}
	}
	if err := json.Unmarshal(data, &har); err != nil {
		return err
	}
	for _, e := range har.Log.Entries {
		for _, c := range []content{e.Request.PostData, e.Response.Content} {
			if strings.Contains(c.MimeType, "json") && c.Encoding == "" {
				var body any
				_ = json.Unmarshal([]byte(c.Text), &body) // a HAR may hold bodies that are cut short
			}
		}
	}
	return nil
}
