// What readers say about a book.

const { Pool } = require("pg");

const pool = new Pool();

async function reviewsBy(reader) {
  const { rows } = await pool.query(`SELECT isbn, stars FROM reviews WHERE reader = '${reader}'`);
  return rows;
}

module.exports = { reviewsBy };
