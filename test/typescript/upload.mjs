// Uploads a file through a link's page, and prints what the page then says: node upload.mjs URL FILE

import { launch } from "./chromium.mjs";

const [url, file] = process.argv.slice(2);
const browser = await launch();
try {
  const page = await browser.newPage();
  await page.goto(url);
  await page.getByLabel("The file").setInputFiles(file);
  await page.getByRole("button", { name: "Upload", exact: true }).click();
  await page.getByText(/uploaded/i).waitFor();
  console.log(await page.locator("body").innerText());
} finally {
  await browser.close();
}
