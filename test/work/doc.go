// Package work shows, through the real binary, that no sequence of commands loses what the user wrote.
package work
