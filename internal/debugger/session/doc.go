// Package session is the one model of a debug session, whatever the debugger.
//
// Its promise: text is evaluated in the target only where a name says
// "expression". All else is a number, a path or a plain name, and is passed as data.
package session
