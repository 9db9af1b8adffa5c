// Loads the data files that data.py writes.

const VIEWER_SCRIPT = document.currentScript;
const dataFileCache = new Map();

/** Returns a promise of `file`'s value. The file is a script that passes packed JSON to its element's `deliver`. */
function loadDataFile(file) {
  if (!dataFileCache.has(file)) {
    dataFileCache.set(
      file,
      new Promise((resolve, reject) => {
        const script = html("script", {
          src: new URL(file, VIEWER_SCRIPT.src),
          error: () => reject(new Error(`The file ${file} is missing. If the site was built again, reload this page.`)),
        });
        script.deliver = resolve;
        document.head.append(script);
      })
        .then(unpack)
        .then(JSON.parse),
    );
  }
  return dataFileCache.get(file);
}

/** The inverse of `pack` in packing.py. */
async function unpack(base64) {
  const binary = atob(base64);
  const deflated = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  const stream = new Response(deflated).body.pipeThrough(new DecompressionStream("deflate"));
  const inflated = new Uint8Array(await new Response(stream).arrayBuffer());
  const decoder = new TextDecoder();
  let readOffset = inflated.indexOf("\n".charCodeAt(0)) + 1;
  const [outputLength, copySteps] = JSON.parse(decoder.decode(inflated.subarray(0, readOffset)));
  const output = new Uint8Array(outputLength);
  let [writeOffset, sourceOffset] = [0, 0];
  for (let stepIndex = 0; stepIndex < copySteps.length; stepIndex += 3) {
    const [literalLength, sourceDelta, copyLength] = copySteps.slice(stepIndex, stepIndex + 3);
    output.set(inflated.subarray(readOffset, (readOffset += literalLength)), writeOffset);
    sourceOffset += sourceDelta;
    output.copyWithin(writeOffset + literalLength, sourceOffset, (sourceOffset += copyLength));
    writeOffset += literalLength + copyLength;
  }
  output.set(inflated.subarray(readOffset), writeOffset);
  return decoder.decode(output);
}
