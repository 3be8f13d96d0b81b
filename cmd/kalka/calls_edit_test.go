package main

// editCalls are the rows on writing back what was read.
var editCalls = []callRow{}
