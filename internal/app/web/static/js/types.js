// @ts-check
// The shapes of what the server sends, and of what a view is given. The Go types of the same names say more.

/** @typedef {{text: string, hex?: boolean, size?: number, ref?: string} | null} Cell */

/** @typedef {{prev: string, next: string, last: string, from: number, to: number, total: number}} PageInfo */

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {string} type
 * @property {string} default
 * @property {string} generated
 * @property {boolean} primary
 * @property {boolean} notNull
 * @property {boolean} auto
 * @property {boolean} binary
 */

/** @typedef {{name: string, quoted: string, columns: Column[], follower: string}} Table */

/** @typedef {{name: string, quoted: string, columns: Column[], reads: string[], definition: string, problem: string}} View */

/**
 * @typedef {object} Page
 * @property {Record<string, string>} params
 * @property {{write: boolean, tables: Table[], views: View[]}} db
 * @property {AbortSignal} signal
 */

export {};
