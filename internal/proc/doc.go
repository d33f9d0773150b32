// Package proc starts, ends and inspects processes, and connects them by local sockets.
//
//   - A [Supervisor] runs children in process groups of their own, and leaves nothing of them behind, even if this process is killed.
//   - [Family] and [EndFamily] find and end a program that was started some other way, and [GuardFamily] ends it if this process is killed.
//   - [Exit] says how a process ended.
//   - [Self] runs a copy of this executable, and a [Shortage] explains why a host cannot.
//   - [Threads] and [Thread] say what a process's threads are doing, and [Descriptors] what this process has open.
//   - [SocketPair], [ListenPrivate] and [Peer] connect processes of one host.
//
// Inspection reads Linux's /proc. Where that is missing or hides a process, it finds no process, no thread, or a thread that is not blocked.
package proc
