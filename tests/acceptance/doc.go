// Package acceptance holds only tests. They run the files under examples as SQL,
// on Redis and on the embedded engine, and check the keys with plain commands.
package acceptance
