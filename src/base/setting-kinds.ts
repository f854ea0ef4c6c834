import * as z from "zod";

export const word = z.string().min(1);
export const words = (description: string) => z.array(word).default([]).describe(description);
export const off = (description: string) => z.boolean().default(false).describe(description);
export const ceiling = (description: string) => z.int().positive().optional().describe(description);
export const port = z.int().min(0).max(65_535);
