// Package clock tells the CPU time that this process has used.
package clock
