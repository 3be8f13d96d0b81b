package main

// dialectCalls are the rows on selectors, batches and paths.
var dialectCalls = []callRow{}
