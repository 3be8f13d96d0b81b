package main

// sessionCalls are the rows on tokens, headers, cookies and sessions.
var sessionCalls = []callRow{}
