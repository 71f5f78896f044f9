/** What Cloudflare would bill for, since workerd started. */
export const usage = { workerRequests: 0, objectRequests: 0, objectRowsWritten: 0, d1RowsWritten: 0, r2Writes: 0 };

const counted = new WeakSet();

export function countBindings({ DATABASE, BUCKET }) {
  if (counted.has(DATABASE)) return;
  counted.add(DATABASE);
  const [batch, put] = [DATABASE.batch.bind(DATABASE), BUCKET.put.bind(BUCKET)];
  DATABASE.batch = async (statements) => {
    const results = await batch(statements);
    for (const { meta } of results) usage.d1RowsWritten += meta.rows_written;
    return results;
  };
  BUCKET.put = (...args) => {
    usage.r2Writes++;
    return put(...args);
  };
}

export function countRows(sql) {
  const exec = sql.exec.bind(sql);
  sql.exec = (...args) => {
    const cursor = exec(...args);
    const rows = cursor.toArray();
    usage.objectRowsWritten += cursor.rowsWritten;
    return { toArray: () => rows };
  };
}
