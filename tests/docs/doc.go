// Package docs runs the commands and the code that the manual shows.
//
// Each page gets an empty directory and an empty server, which stands in for the
// addresses in its text. Its fenced blocks then run in order:
//
//	sh        must succeed
//	console   each line after "$ " must print the lines below it; -update rewrites them
//	sql       runs through relkey sql
//	go        statements, which must compile and leave no error in err
//
// A page's Go blocks form one function, which runs in the place of the last. After
// the language, "file=NAME" saves a block instead of running it, and "syntax"
// marks one that cannot run here: only its relkey flags are checked.
//
// What a page takes for granted is in testdata/*.txtar. A file there named
// "PAGE#HEADING.EXT" is one more block, ahead of the first under that heading, and
// "PAGE/NAME" is a file in the page's directory. The commands go, make and
// redis-cli are the wrappers in testdata/bin.
package docs
