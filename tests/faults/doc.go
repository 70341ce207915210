// Package faults holds only tests. They run a mixed workload on real servers
// through crashes, cut connections, failovers and resharding, and then compare the
// tables with a ledger of what the clients were told.
//
// RELKEY_TEST_LONG=1 repeats each fault, with more work in between.
package faults
