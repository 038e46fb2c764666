import assert from 'node:assert/strict';
import { test } from 'node:test';
import { drawn, factsOf, timeline, visit } from './viewer.mjs';

test('regions are nested slices under their thread', async () => {
  const steps = ['+<b>solve', 'spin20', '+sweep', 'spin40', '-sweep', '-<b>solve'];
  const file = timeline('stat', '--regions', '--', process.env.FORGE_STAT_MARKED, ...steps);
  await visit(file, async (page) => {
    const texts = await drawn(page);
    const [outer, inner] = ['<b>solve', 'sweep'].map((name) =>
      texts.find(({ text }) => text === name),
    );
    assert.ok(inner.x > outer.x && inner.y > outer.y);
    const { x, y } = await page.locator('#canvas').boundingBox();
    await page.mouse.click(x + inner.right, y + inner.y);
    const facts = await factsOf(page);
    assert.match(facts.Task[0], /^marked \d+/);
    assert.ok(parseFloat(facts.Duration[0]) >= 40, facts.Duration[0]);
  });
});
