package main

// answerCalls are the rows on what a caller is told of an answer.
var answerCalls = []callRow{}
